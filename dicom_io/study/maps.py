"""Chooses a study's maps, so that each acquisition counts once, and loads them in one standard orientation."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid

from dicom_io import values
from dicom_io.pixel_history import PixelHistory
from dicom_io.study.files import read_frames
from dicom_io.study.frames import Frame
from dicom_io.study.inventory import Inventory
from dicom_io.study.map_shots import Shot, breath_holds, by_plane, method_called, quantity_of, same_plane, sampling_of
from dicom_io.study.patients import StudyFile
from dicom_io.study.roles import AcquisitionRole
from pipeline.errors import Rejection
from pipeline.imaging.arrays import Floats
from pipeline.imaging.geometry import Geometry, Placement, Turn
from pipeline.maps.fitting import Samples, fit
from pipeline.maps.kinds import Contrast, Quantity, Scanner, nominal_tesla
from pipeline.maps.scan import TENTH, About, Scan, agree, ms_per_unit, ratio_of, without_scale

CALLED_POST = re.compile(r"post|short[ _]?T1|(?<![a-z])(gd|gad|km|ce)(?![a-z])", re.I)
CALLED_NATIVE = re.compile(r"(?<![a-z])pre(?![a-z])|pre[ _-]?(g[ad]|contrast)|nati[vf]|long[ _]?T1", re.I)
# What anonymisers leave in place of a serial number or a station's name.
NO_NAME = re.compile(r"anon\w*|unknown|removed|none|n/?a|de-?identified|station|[0x\W]*", re.I)
NEVER_IN_TENTHS = re.compile(r"philips|GE\b", re.I)
# A heart has three slices or a dozen. More are a volume of some other organ.
MAX_SLICES, MAX_MAPS, MAX_PIXELS = 32, 80, 100_000_000
# Two reconstructions of one breath-hold are stamped within the first of these. A map may be made within the second.
SAME_MOMENT_S, SOON_AFTER_S = 2.0, 60.0
# Every fourth row and column is enough to tell whether two fits are of the same thing.
THINNING = 4


@dataclass(frozen=True)
class Source:
    """What an object that is made from a map refers to."""

    frame_of_reference: str
    # The series, the class, the UID, and the frame's number if it is one of several.
    images: tuple[tuple[str, str, str, int | None], ...]
    history: PixelHistory


@dataclass
class MapSelection:
    # In the order of scanning.
    scans: list[tuple[Scan, Source]] = field(default_factory=list)
    # By the UID of a series: what it gives, and why any of it was left out.
    used: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    # By the number of a series that should have given a map: why it gave none.
    refusals: dict[int | None, str] = field(default_factory=dict)

    def leave_out(self, shot: Shot, why: str) -> None:
        for frame in shot.frames:
            self.left_out.setdefault(frame.series_uid, why)


@dataclass(eq=False)
class _Candidate:
    shot: Shot
    quantity: Quantity
    # One or the other, until a map has taken its images. The map is in whatever unit the scanner gave it.
    given: Floats | None = None
    samples: Samples | None = None
    images_of: Shot | None = None

    @cached_property
    def rough(self) -> Floats | None:
        return fit(self.samples.thinned(THINNING)).ms if self.samples and self.samples.can_be_fitted else None

    @cached_property
    def thinned(self) -> Floats | None:
        return self.rough if self.given is None else without_scale(self.given)[::THINNING, ::THINNING]


def select_maps(inventory: Inventory) -> MapSelection:
    selection, (candidates, refused) = MapSelection(), _candidates(inventory)
    files = {file.sop_uid: file for each in inventory.with_role(AcquisitionRole.MAP) for file in each.files}
    frames = (frame for each in inventory.acquisitions for frame in (each.stack or each).frames)
    # An anonymiser may have given every image the same time, which then says nothing.
    clock_runs = len({frame.acquired_s for frame in frames}) > 1
    told: list[Shot] = []
    for candidate in sorted(_each_once(candidates, clock_runs, selection), key=lambda each: _order(each.shot)):
        own = [files[frame.sop_uid] for frame in candidate.shot.frames]
        try:
            if len(told) >= MAX_MAPS:
                raise Rejection(f"The study has over {MAX_MAPS} slices of maps, which is the limit.")
            scan = _scan(candidate, inventory.header_for(own, "the maps"))
        except Rejection as refusal:
            refused += [(shot, refusal.as_clause) for shot in (candidate.shot, candidate.images_of) if shot]
            continue
        told.append(candidate.shot)
        selection.scans.append((scan, _source(candidate.shot, own)))
        _note_use(selection, candidate, scan.about)
    for shot, why in sorted(refused, key=lambda each: each[0].rank, reverse=True):
        selection.leave_out(shot, why)
        # The phase of a map's images, or the images beside the scanner's map, are no loss.
        if shot.is_map or not any(_is_beside(shot, each) for each in told):
            selection.refusals.setdefault(shot.first.series_number, why)
            told.append(shot)
    return selection


def _candidates(inventory: Inventory) -> tuple[list[_Candidate], list[tuple[Shot, str]]]:
    """And the shots that are refused, each with why."""
    candidates, refused = [], []
    read, pixels = lru_cache(maxsize=4)(read_frames), 0
    for shot, slices in _shots(inventory):
        try:
            if slices > MAX_SLICES:
                raise Rejection(f"It has {slices} slices, and the limit for a map is {MAX_SLICES}.")
            pixels += len(shot.frames) * shot.first.plane.shape[0] * shot.first.plane.shape[1]
            if pixels > MAX_PIXELS:
                raise Rejection(f"The study's maps have over {MAX_PIXELS:,} pixels, which is the limit.")
            candidates.append(_candidate(shot, read))
        except Rejection as refusal:
            refused.append((shot, refusal.as_clause))
    return candidates, refused


def _shots(inventory: Inventory) -> Iterator[tuple[Shot, int]]:
    """Each with the number of its acquisition's slices."""
    for acquisition in inventory.with_role(AcquisitionRole.MAP):
        planes = by_plane(acquisition.frames)
        for frames in (frames for here in planes for frames in breath_holds(here)):
            yield Shot(frames, inventory.series[frames[0].series_uid].description), len(planes)


def _order(shot: Shot) -> tuple[float, ...]:
    plane = shot.first.plane
    return shot.first.series_number or 0, plane.depth_mm(plane.normal), shot.first.acquired_s or 0


def _candidate(shot: Shot, read: Callable[[Path, str], NDArray[Any]]) -> _Candidate:
    """Raises Rejection."""
    if not shot.is_map:
        method, timed = sampling_of(shot)
        images = np.abs([_values(read(frame.path, "its images"), frame) for _, frame in timed])
        return _Candidate(shot, method.quantity, samples=Samples(method, tuple(ms for ms, _ in timed), images))
    quantity, frames = quantity_of(shot), [frame for frame in shot.frames if frame.signal.commented_as_map]
    first, *others = (np.maximum(_values(read(each.path, "the map"), each), 0) for each in frames or shot.frames)
    if not all(_is_copy(first, other) for other in others):
        raise Rejection("It holds different images at one position, and nothing says which of them is the map.")
    return _Candidate(shot, quantity, given=first)


def _values(stored: NDArray[Any], frame: Frame) -> Floats:
    plane, scale, own = frame.plane, frame.signal.scale, stored[frame.index]
    image = np.nan_to_num(own * float(scale.slope) + scale.intercept, posinf=0, neginf=0).astype(np.float32)
    if frame.padding:
        image[(frame.padding[0] <= own) & (own <= frame.padding[1])] = 0
    return np.ascontiguousarray(Turn.standardising(plane.across, plane.down).apply(image))


def _is_copy(one: Floats, other: Floats) -> bool:
    """One of them may have a scale or a few words burnt in."""
    one, other = without_scale(one), without_scale(other)
    both = (one > 0) & (other > 0)
    return np.array_equal(one, other) or bool(both.any() and np.isclose(one, other, 0.002)[both].mean() > 0.95)


def _each_once(candidates: Sequence[_Candidate], clock_runs: bool, selection: MapSelection) -> list[_Candidate]:
    """The scanner's map comes before our fit, and motion-corrected images before those that they were made from."""
    kept: list[_Candidate] = []
    ordered = sorted(candidates, key=lambda each: _order(each.shot))
    for candidate in sorted(ordered, key=lambda each: each.shot.rank, reverse=True):
        shot = candidate.shot
        same = [each for each in kept if _is_one_acquisition(each, candidate, clock_runs)]
        if not same:
            kept.append(candidate)
            continue
        better = min(same, key=lambda each: _distance(each.shot, shot))
        if better.samples is None and candidate.samples:
            better.samples, better.images_of = candidate.samples, shot
            # Only its images say whether a map that is typed as T2 is of T2*.
            better.quantity = candidate.quantity
        elif shot.first.series_uid != better.shot.first.series_uid:
            used = "motion-corrected series" if better.shot.rank[1] > shot.rank[1] else "series"
            selection.leave_out(shot, f"it is the same acquisition as {used} {better.shot.first.series_number}")
    return kept


def _distance(one: Shot, other: Shot) -> tuple[float, int]:
    """In seconds and in series. A map follows its images, so one that comes before them is further."""
    (start, end), (other_start, other_end) = one.span_s or (0, 0), other.span_s or (0, 0)
    series = (one.first.series_number or 0) - (other.first.series_number or 0)
    seconds = max(start - other_end, other_start - end, 0) if one.span_s and other.span_s else 0
    return seconds, series if series >= 0 else 1 - 2 * series


def _is_beside(one: Shot, other: Shot) -> bool:
    seconds, series = min(_distance(one, other), _distance(other, one))
    return same_plane(one.first.plane, other.first.plane) and seconds <= SOON_AFTER_S and series <= 3


def _is_one_acquisition(better: _Candidate, other: _Candidate, clock_runs: bool) -> bool:
    is_t1 = better.quantity is Quantity.T1
    if is_t1 != (other.quantity is Quantity.T1) or not same_plane(better.shot.first.plane, other.shot.first.plane):
        return False
    seconds, series = _distance(better.shot, other.shot)
    in_one_series = better.shot.first.series_uid == other.shot.first.series_uid
    if better.quantity is not other.quantity:
        return in_one_series and better.given is not None and other.given is None
    if better.given is not None and other.given is not None and _is_copy(better.given, other.given):
        return True
    at_once = clock_runs and bool(better.shot.span_s and other.shot.span_s) and seconds <= SAME_MOMENT_S
    # Two of a kind are a repeat, unless they are the very same.
    if other.shot.rank in (each.rank for each in (better.shot, better.images_of) if each) and not at_once:
        return bool(better.samples and other.samples and np.array_equal(better.samples.images, other.samples.images))
    if better.thinned is None or other.thinned is None:
        return at_once or (seconds <= SOON_AFTER_S and series <= 3)
    # T1 is mapped before contrast and after it in one plane, and headers that were tampered with may not part them.
    ratio = ratio_of(better.thinned, other.thinned)
    return (at_once and not is_t1) or (seconds <= SOON_AFTER_S and (agree(ratio) or agree(ratio, 1 / TENTH)))


def _scan(candidate: _Candidate, header: Dataset) -> Scan:
    """Raises Rejection."""
    shot, given, samples = candidate.shot, candidate.given, candidate.samples
    if given is None and candidate.rough is None:
        raise Rejection("It is ShMOLLI, which a plain fit reads low, and the scanner's own map of it was not sent.")
    factor = 1.0 if given is None else _ms_per_unit(candidate, given, header)
    if not (candidate.thinned is not None and candidate.thinned.any()):
        raise Rejection("None of its pixels follows the curve of a relaxation.")
    timed = (candidate.images_of or shot).frames
    triggers, first = [frame.trigger_ms or 0 for frame in timed], timed[0]
    is_post, is_native = (bool(called.search(shot.description)) for called in (CALLED_POST, CALLED_NATIVE))
    about = About(
        quantity=candidate.quantity,
        geometry=_geometry(shot.first),
        series=shot.first.series_number,
        scanner=_scanner(header),
        method=samples.method if samples else method_called(shot),
        is_fitted=given is None,
        motion_corrected=shot.first.signal.motion_corrected,
        in_tenths=factor == TENTH,
        # Some scanners write the inversion time there.
        trigger_ms=median(triggers) if min(triggers) > 0 and np.ptp(triggers) < 300 else None,
        beat_ms=first.beat_ms or (first.heart_rate_bpm and 60000 / first.heart_rate_bpm),
        called=None if is_post == is_native else Contrast.POST if is_post else Contrast.NATIVE,
    )
    return Scan(about, None if given is None else given * np.float32(factor), samples)


def _ms_per_unit(candidate: _Candidate, given: Floats, header: Dataset) -> float:
    """A fit of its own images tells best. Raises Rejection."""
    first, rough = candidate.shot.first, candidate.rough
    ratio = None if rough is None or candidate.thinned is None else ratio_of(candidate.thinned, rough)
    if first.signal.scale.unit == "ms":
        if agree(ratio, 1 / TENTH):
            raise Rejection("Its header says milliseconds, and its values are ten times those that its images give.")
        return 1
    if agree(ratio) or agree(ratio, 1 / TENTH):
        return 1 if agree(ratio) else TENTH
    is_rescaled = first.signal.scale.slope != 1
    if (values.integer(header, "BitsStored") or 16) <= 8 and not is_rescaled:
        raise Rejection("It is a picture of a map, in 8 bits, and no longer holds the times.")
    is_siemens_like = not (is_rescaled or NEVER_IN_TENTHS.match(values.text(header, "Manufacturer")))
    return ms_per_unit(given, candidate.quantity, is_siemens_like and candidate.quantity is not Quantity.T1)


def _geometry(frame: Frame) -> Geometry:
    plane = frame.plane
    down = np.cross(np.cross(plane.across, plane.down), plane.across)
    (x, y, z), (row_mm, column_mm) = plane.origin, plane.pixel_mm
    orientation = tuple(map(float, (*plane.across, *down / np.linalg.norm(down))))
    turn = Turn.standardising(plane.across, plane.down)
    return Geometry.placed(Placement(((x, y, z),), orientation, (row_mm, column_mm), frame.thickness_mm or 1.0, turn))


def _scanner(header: Dataset) -> Scanner:
    serial, station = (values.text(header, keyword) for keyword in ("DeviceSerialNumber", "StationName"))
    return Scanner(
        model=values.text(header, "ManufacturerModelName"),
        serial="" if NO_NAME.fullmatch(serial) else serial,
        station="" if NO_NAME.fullmatch(station) else station,
        tesla=nominal_tesla(values.number(header, "MagneticFieldStrength") or 0) or None,
    )


def _source(shot: Shot, files: Sequence[StudyFile]) -> Source:
    images = tuple(
        (
            each.series_uid,
            each.sop_class,
            each.sop_uid,
            None if each.sop_class == uid.MRImageStorage else each.index + 1,
        )
        for each in shot.frames
    )
    history = PixelHistory.worst(file.history for file in files)
    return Source(shot.first.frame_of_reference, images, history)


def _note_use(selection: MapSelection, candidate: _Candidate, about: About) -> None:
    name = f"{about.quantity.symbol} map"
    if candidate.images_of:
        words = f"It gives the curves of the {name} of series {about.series}."
        selection.used = dict.fromkeys((each.series_uid for each in candidate.images_of.frames), words) | selection.used
    words = f"A {name} is fitted to it." if about.is_fitted else f"It is the scanner's own {name}."
    selection.used |= dict.fromkeys((frame.series_uid for frame in candidate.shot.frames), words)
