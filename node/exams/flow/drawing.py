"""The study's flow planes with what the node found in them, and how a result's folder keeps those."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from dicom_io.pixel_history import PixelHistory
from dicom_io.study.flow import FlowCine, FlowCines, PassedOver
from dicom_io.study.flow_pixels import NotMeasurable, load_flow
from dicom_io.study.frames import Frame
from dicom_io.study.inventory import Inventory
from node.exams.flow.files import FILE, OUTLINES_FILE
from node.exams.part import Request, digest_of
from pipeline.flow.measure import Traced
from pipeline.flow.pages import Shown
from pipeline.flow.plane import Beat, FlowPlane
from pipeline.flow.survey import Outline, Survey, survey
from pipeline.formats.pixels import load_pixels, save_pixels
from pipeline.imaging.geometry import Geometry
from pipeline.imaging.series import ImageSeries, Times

KEY_LENGTH = 16
# By a plane's key, a vessel's label and a frame.
Outlines = dict[str, dict[str, tuple[tuple[Outline, ...], ...]]]
_OUTLINES = TypeAdapter(Outlines)


class Source(BaseModel, frozen=True):
    """What the headers say of a plane's series."""

    # That of its velocities.
    number: int | None
    series_uids: tuple[str, ...]
    says_through_plane: bool = False
    history: PixelHistory = PixelHistory()


class Unused(BaseModel, frozen=True):
    source: Source
    # Completes "… is not measured, because …".
    why: str
    is_fault: bool


@dataclass(frozen=True, eq=False)
class DrawnPlane:
    plane: FlowPlane
    digest: str
    survey: Survey
    source: Source
    # What readers' recent drafts came to, since every edit of any part measures all of them again.
    recent: dict[object, Traced] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return self.digest[:KEY_LENGTH]

    @property
    def velocity_digest(self) -> str:
        return digest_of([self.digest, "velocity"])


@dataclass(frozen=True)
class FlowDrawing:
    # In the order of scanning.
    planes: tuple[DrawnPlane, ...] = ()
    unused: tuple[Unused, ...] = ()


def draw_flow(found: FlowCines | None, request: Request) -> FlowDrawing | None:
    kept = load(request.previous_folder) if request.previous_folder else None
    if found is None:
        return kept
    earlier = kept.planes if kept else ()
    known = {} if request.renew else {each.digest: each.survey for each in earlier}
    planes: dict[str, DrawnPlane] = {}
    passed_over = [*found.passed_over]
    for cine in found.cines:
        is_flow = any(frame.signal.phase_contrast for frame in cine.frames)
        try:
            drawn = _drawn(cine, found.inventory, known)
        except NotMeasurable as fault:
            passed_over += [PassedOver(cine.velocity.frames, str(fault), is_fault=True)] * is_flow
            continue
        # Where no header speaks of flow, only an artery says that these phases are velocities.
        if is_flow or drawn.survey.arteries:
            planes[drawn.digest] = drawn
    unused = _unused(passed_over)
    # The node removes a study's images long before its result, and a PACS may send a part of them again.
    purged = [each for each in earlier if request.partly_purged and each.digest not in planes]
    replaced = {uid for each in planes.values() for uid in each.source.series_uids}
    purged = [each for each in purged if replaced.isdisjoint(each.source.series_uids)]
    return FlowDrawing((*purged, *planes.values()), unused) if planes or purged or unused else None


def _drawn(cine: FlowCine, inventory: Inventory, known: dict[str, Survey]) -> DrawnPlane:
    """The outlines that a reader saw stay as they were while the images do."""
    sop_uids, series_uids = {frame.sop_uid for frame in cine.frames}, _series_uids(cine.frames)
    files = [file for uid in series_uids for file in inventory.series[uid].files if file.sop_uid in sop_uids]
    inventory.header_for(files, "the flow")
    plane, first = load_flow(cine), cine.velocity.first
    source = Source(
        number=first.series_number,
        series_uids=series_uids,
        says_through_plane=bool(first.signal.venc and first.signal.venc.through_plane),
        history=PixelHistory.worst(file.history for file in files),
    )
    return DrawnPlane(plane, plane.digest, known.get(plane.digest) or survey(plane), source)


def _series_uids(frames: Iterable[Frame]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(frame.series_uid for frame in frames))


def _unused(passed_over: Sequence[PassedOver]) -> tuple[Unused, ...]:
    alike: dict[tuple[int | None, str, bool], list[Frame]] = defaultdict(list)
    for each in passed_over:
        alike[each.frames[0].series_number, each.why, each.is_fault] += each.frames
    return tuple(
        Unused(source=Source(number=number, series_uids=_series_uids(frames)), why=why, is_fault=is_fault)
        for (number, why, is_fault), frames in sorted(alike.items(), key=lambda item: item[0][0] or 0)
    )


class _StoredPlane(BaseModel):
    digest: str
    geometry: Geometry
    times: Times
    beat: Beat
    venc_cm_s: float | None
    survey: Survey
    source: Source


class _Stored(BaseModel):
    planes: list[_StoredPlane]
    unused: tuple[Unused, ...]


def _pixel_files(digest: str) -> list[str]:
    return [f"flow_{digest[:KEY_LENGTH]}_{kind}.packed" for kind in ("magnitude", "phase")]


def store(drawing: FlowDrawing, outlines: Outlines, folder: Path, previous: Path | None) -> None:
    """`outlines` are those that were measured."""
    planes = []
    for each in drawing.planes:
        plane = each.plane
        for name, series in zip(_pixel_files(each.digest), (plane.magnitude, plane.phase), strict=True):
            save_pixels(series.pixels, folder / name, previous / name if previous else None)
        images = {"geometry": plane.phase.geometry, "times": plane.phase.times, "beat": plane.beat}
        planes.append(
            _StoredPlane(
                digest=each.digest, venc_cm_s=plane.venc_cm_s, survey=each.survey, source=each.source, **images
            )
        )
    (folder / FILE).write_text(_Stored(planes=planes, unused=drawing.unused).model_dump_json(), encoding="utf-8")
    (folder / OUTLINES_FILE).write_bytes(_OUTLINES.dump_json(outlines))


def load(folder: Path) -> FlowDrawing | None:
    if not (folder / FILE).exists():
        return None
    stored, planes = _Stored.model_validate_json((folder / FILE).read_bytes()), []
    for each in stored.planes:
        magnitude, phase = (
            ImageSeries(load_pixels(folder / name), each.geometry, each.times) for name in _pixel_files(each.digest)
        )
        planes.append(
            DrawnPlane(FlowPlane(magnitude, phase, each.beat, each.venc_cm_s), each.digest, each.survey, each.source)
        )
    return FlowDrawing(tuple(planes), stored.unused)


def shown_in(folder: Path) -> dict[str, Shown]:
    if (drawing := load(folder)) is None:
        return {}
    outlines = _OUTLINES.validate_json((folder / OUTLINES_FILE).read_bytes())
    return {each.key: Shown(each.plane, outlines[each.key]) for each in drawing.planes}
