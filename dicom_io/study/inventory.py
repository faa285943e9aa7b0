"""Goes through a study's headers once, and says what each acquisition in it is. Analyses choose from that."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pydicom import Dataset, uid

from dicom_io.limits import MAX_IMAGES_PER_STUDY
from dicom_io.pixel_history import PixelHistory
from dicom_io.study.copies import without_copies
from dicom_io.study.described import Described, describe, headers_of
from dicom_io.study.files import read_object
from dicom_io.study.frames import Frame
from dicom_io.study.leftovers import Leftover, with_dropped
from dicom_io.study.loops import Loop, Remnant, find_loops, holds_one_phase
from dicom_io.study.patients import CorrectionPending, StudyFile, check_one_patient, without_replaced
from dicom_io.study.roles import AcquisitionRole, acquired_together, might_be_cine, role_of, why_no_cine
from dicom_io.study.stacks import Stack, build_stacks
from pipeline.errors import Rejection
from pipeline.imaging.series import MIN_PHASES, MIN_SLICES
from pipeline.report.model import SeriesUse

_Judged = tuple[AcquisitionRole, list[Frame]]


@dataclass(frozen=True)
class Acquisition:
    role: AcquisitionRole
    files: tuple[StudyFile, ...]
    # For a cine: its slices and phases, in order.
    stack: Stack | None = None
    # Of any other MR acquisition.
    frames: tuple[Frame, ...] = ()


@dataclass(frozen=True)
class SingleCine:
    """One breath-hold in one plane, whatever else its series holds."""

    loop: Loop
    history: PixelHistory

    @cached_property
    def stack(self) -> Stack:
        return Stack((self.loop,), ())


@dataclass(frozen=True)
class ViewUse:
    """What became of a long-axis cine."""

    loop: Loop
    # The name of a view that was chosen. For any other, it completes "Left out because …".
    words: str
    chosen: bool = False


@dataclass
class Series:
    number: int | None
    description: str
    files: list[StudyFile] = field(default_factory=list)
    # Why images of it are in no stack, with a count of each.
    reasons: Counter[str] = field(default_factory=Counter)
    # The header suggests a cine, so that the reader expects an answer even if it cannot be used.
    cine_like: bool = False


@dataclass(frozen=True)
class Inventory:
    # Cines come in order of preference.
    acquisitions: list[Acquisition]
    series: dict[str, Series]
    # Digests of patient data that the PACS has since corrected.
    superseded: frozenset[str]
    # Some cine lacks slices or phases that may still come.
    unfinished: bool
    # About files that could not be read.
    notes: tuple[str, ...] = ()
    # The SOP UIDs of images that have come again under others.
    replaced: frozenset[str] = frozenset()

    def with_role(self, role: AcquisitionRole) -> list[Acquisition]:
        return [acquisition for acquisition in self.acquisitions if acquisition.role is role]

    def cines_beside(self, used: Stack) -> list[SingleCine]:
        """Every other cine of this stack's study, repeats included, in the order of scanning."""
        files = {file.sop_uid: file for series in self.series.values() for file in series.files}
        study_uid, cines = files[used.frames[0].sop_uid].study_uid, []
        for stack in (each.stack for each in self.acquisitions if each.stack and each.stack is not used):
            for loop in (*stack.loops, *(loop for loop, _ in stack.passed_over)):
                own = [files[frame.sop_uid] for frame in loop.frames]
                if all(file.study_uid == study_uid and file.patient not in self.superseded for file in own):
                    cines.append(SingleCine(loop, PixelHistory.worst(file.history for file in own)))
        return sorted(cines, key=lambda cine: cine.loop.order)

    @property
    def scattered(self) -> bool:
        """Whether the images of a cine each have a study and a series of their own."""
        cines = [series.files for series in self.series.values() if series.cine_like]
        alone = {files[0].study_uid for files in cines if len(files) == 1}
        return len(alone) >= MIN_PHASES and not self.with_role(AcquisitionRole.SINGLE_PLANE)

    @property
    def is_lone_image(self) -> bool:
        """Whether all that there is of a cine is one classic image, which is how scattered images reach the node."""
        classes = [file.sop_class for series in self.series.values() for file in series.files]
        return self.unfinished and classes == [uid.MRImageStorage]

    def header_for(self, files: Sequence[StudyFile], described: str) -> Dataset:
        """The last file's header, to file a result under. Every file must carry the patient data that now holds."""
        if any(file.patient in self.superseded for file in files):
            raise CorrectionPending(f"Only part of {described} has been sent again with the corrected patient data.")
        # Read afresh, because the identity is copied from bytes that have not been decoded.
        return read_object(files[-1].path, pixels=False)

    def series_uses(
        self, used: Stack | None, left_out: Iterable[tuple[Stack, str]] = (), views: Sequence[ViewUse] = ()
    ) -> list[SeriesUse]:
        """A series counts as used if it is part of the stack."""
        reasons = {series_uid: series.reasons.copy() for series_uid, series in self.series.items()}
        for stack, reason in left_out:
            for frame in stack.frames:
                reasons[frame.series_uid][reason] += 1
        in_views = [(frame.series_uid, view) for view in views for frame in view.loop.frames]
        for series_uid, frames in Counter(series_uid for series_uid, _ in in_views).items():
            # What each view shows says more than that it is no stack.
            if frames >= reasons[series_uid].total():
                reasons[series_uid].clear()
        chosen: dict[str, list[str]] = defaultdict(list)
        for series_uid, view in in_views:
            reasons[series_uid][view.words] += 1
            if view.chosen and view.words not in chosen[series_uid]:
                chosen[series_uid].append(view.words)
        used_series = {frame.series_uid for frame in used.frames} if used else set()
        uses = []
        for series_uid, series in sorted(self.series.items(), key=lambda item: (item[1].number or 0, item[0])):
            use = SeriesUse(
                uid=series_uid,
                number=series.number,
                description=series.description,
                images=len(series.files),
                used=series_uid in used_series,
            )
            if series_uid in chosen:
                use.reason = f"In long axis, it gives the {' and the '.join(chosen[series_uid])}."
            elif reasons[series_uid]:
                opening = "Some of its images were left out" if use.used else "Left out"
                use.reason = f"{opening}: {reasons[series_uid].most_common(1)[0][0]}."
            uses.append(use)
        return uses


def take_inventory(paths: Sequence[Path], superseded: Collection[str] | None = None) -> Inventory:
    """Raises Rejection for images of two people.

    The node gives `superseded`, and its paths are in the order of arrival. Files in a folder have no such history.
    """
    if len(paths) > MAX_IMAGES_PER_STUDY:
        raise Rejection(f"There are over {MAX_IMAGES_PER_STUDY:,} files, which is the limit for one study.")
    damaged: list[str] = []
    return inventory_of(headers_of(paths, damaged), superseded, damaged)


def inventory_of(
    headers: Iterable[tuple[Path, Dataset]], superseded: Collection[str] | None = None, damaged: Sequence[str] = ()
) -> Inventory:
    """`damaged` gives the fault of each file whose header could not be read, once `headers` has run out."""
    described = [describe(path, header) for path, header in headers]
    files, outdated = [each.file for each in described], frozenset[str]()
    if superseded is not None:
        files, outdated = without_replaced(files, superseded)
    check_one_patient([file for file in files if file.patient not in outdated])
    # Files may come twice.
    kept = {file.sop_uid: file for file in reversed(files)}
    current = [each for each in described if kept.get(each.file.sop_uid) is each.file]
    judged = [(role_of(frames), frames) for frames in acquired_together(f for each in current for f in each.frames)]
    series, cine_frames = _by_series(current, judged)
    loops, remnants = _loops_and_remnants(cine_frames)
    for frame in (frame for loop in loops for frame in loop.frames):
        series[frame.series_uid].cine_like = True
    originals, copies = without_copies(loops)
    for remnant in remnants:
        _count(series, remnant.frames, remnant.why)
    for loop, why in copies:
        _count(series, loop.frames, why)

    leftovers = [
        *(Leftover.of(each.frames[0], each.why, each.unfinished or len(each.frames) >= 3) for each in remnants),
        *_flawed(judged, series),
        *map(Leftover, damaged),
    ]
    stacks = build_stacks(originals)
    cines = [_cine(with_dropped(stack, stacks, leftovers), kept, series) for stack in stacks]
    in_loops = {frame.sop_uid for loop in loops for frame in loop.frames}
    unfinished = any(each.unfinished for each in remnants) or any(
        cine.role is AcquisitionRole.SINGLE_PLANE for cine in cines
    )
    notes = tuple(_damage_note(fault, count) for fault, count in Counter(damaged).items())
    replaced = frozenset(each.file.sop_uid for each in described) - kept.keys()
    return Inventory([*cines, *_others(current, judged, in_loops)], series, outdated, unfinished, notes, replaced)


def _by_series(
    described: Sequence[Described], judged: Sequence[_Judged]
) -> tuple[dict[str, Series], list[list[Frame]]]:
    """Each series, and those of its frames that may belong to a cine."""
    members, cine, reasons = defaultdict(list), defaultdict(list), {}
    for each in described:
        members[each.file.series_uid].append(each)
    for role, frames in judged:
        if role is AcquisitionRole.CINE:
            for frame in frames:
                cine[frame.series_uid].append(frame)
        else:
            reasons.update(dict.fromkeys((frame.sop_uid for frame in frames), why_no_cine(role, frames[0])))
    return {key: _series(members[key], cine[key], reasons) for key in members}, [cine[key] for key in members]


def _series(members: list[Described], cine: Sequence[Frame], why: Mapping[str, str]) -> Series:
    """`why` says, by SOP UID, what keeps the frames of an MR image out of a cine."""
    in_cine = {frame.sop_uid for frame in cine}
    reasons = Counter(
        each.not_mr.why if each.not_mr else why[each.file.sop_uid]
        for each in members
        if each.file.sop_uid not in in_cine
    )
    times = max(len({each.trigger for each in members}), len({frame.trigger for frame in cine}))
    cine_like = any(each.declares_phases for each in members) or times >= MIN_PHASES
    files = [each.file for each in members]
    return Series(members[0].series_number, members[0].series_description, files, reasons, cine_like)


def _loops_and_remnants(all_series: Iterable[list[Frame]]) -> tuple[list[Loop], list[Remnant]]:
    """A loop lies within one series, unless the study was exported with a series for each phase or each image."""
    groups: dict[object, list[Frame]] = defaultdict(list)
    for frames in filter(None, all_series):
        first = frames[0]
        shared = first.study_uid, first.label, first.declared_phases
        groups[shared if holds_one_phase(frames) else first.series_uid] += frames
    found = [find_loops(frames) for frames in groups.values()]
    return [loop for loops, _ in found for loop in loops], [each for _, remnants in found for each in remnants]


def _flawed(judged: Sequence[_Judged], series: Mapping[str, Series]) -> Iterator[Leftover]:
    for role, frames in judged:
        if role is AcquisitionRole.OTHER and might_be_cine(frames[0]):
            why = why_no_cine(role, frames[0])
            yield from (Leftover.flawed(frame, why, series[frame.series_uid].cine_like) for frame in frames)


def _count(series: Mapping[str, Series], frames: Iterable[Frame], why: str) -> None:
    for frame in frames:
        series[frame.series_uid].reasons[why] += 1


def _damage_note(fault: str, count: int) -> str:
    if count == 1:
        return f"1 file could not be read, because {fault}."
    return f"{count} files could not be read, each because {fault}."


def _others(
    described: Sequence[Described], judged: Sequence[_Judged], in_loops: Collection[str]
) -> Iterator[Acquisition]:
    files = {each.file.sop_uid: each.file for each in described}
    for role, frames in judged:
        if role is AcquisitionRole.CINE:
            role, frames = AcquisitionRole.OTHER, [frame for frame in frames if frame.sop_uid not in in_loops]
        if frames:
            own_files = tuple(files[sop_uid] for sop_uid in dict.fromkeys(frame.sop_uid for frame in frames))
            yield Acquisition(role, own_files, frames=tuple(frames))
    by_series = defaultdict(list)
    for each in described:
        if each.not_mr:
            by_series[each.file.series_uid, each.not_mr.role].append(each.file)
    yield from (Acquisition(role, tuple(alike)) for (_, role), alike in by_series.items())


def _cine(stack: Stack, files: Mapping[str, StudyFile], series: Mapping[str, Series]) -> Acquisition:
    for loop, why in stack.passed_over:
        _count(series, loop.frames, why)
    # In the order of scanning: if the technologist corrected the patient's size on the way, the last has it right.
    scanned = (frame.sop_uid for loop in sorted(stack.loops, key=lambda loop: loop.order) for frame in loop.frames)
    own_files = tuple(files[sop_uid] for sop_uid in dict.fromkeys(scanned))
    if (count := len(stack.loops)) >= MIN_SLICES:
        return Acquisition(AcquisitionRole.STACK, own_files, stack)
    slices = "1 slice" if count == 1 else f"{count} slices"
    _count(series, stack.frames, f"it is a cine of {slices} in its plane, and a stack needs {MIN_SLICES}")
    return Acquisition(AcquisitionRole.SINGLE_PLANE, own_files, stack)
