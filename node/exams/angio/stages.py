"""From a study's runs, or one picture, to what the networks find in them."""

import hashlib
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from pydicom import Dataset

from dicom_io import values
from dicom_io.pixel_history import PixelHistory
from dicom_io.study.calibration import calibration_of
from dicom_io.study.runs import angles_deg, of_frame
from dicom_io.write.angio.stored import AngioSource, KeyFrame, StoredAngio
from node.exams.angio.kept import DrawnRuns, NoRuns, Outlined, clip_name
from node.exams.angio.selection import AngioSelection
from node.exams.part import digest_of
from pipeline.angio import analysis
from pipeline.angio.analysis import Run
from pipeline.angio.clips import clip_of
from pipeline.angio.manifest import AngioManifest
from pipeline.angio.models import Models
from pipeline.angio.result import AngioReport, RunResult
from pipeline.errors import Rejection
from pipeline.report.model import SeriesUse

# Each takes two series numbers, of the hundred that a result has.
MAX_ANALYSED_RUNS = 32


def outline_runs(selection: AngioSelection, models: Models, earlier_runs: DrawnRuns | None, renew: bool) -> Outlined:
    """A run that is among the earlier ones is not analysed again, unless `renew` asks for that."""
    outlined, kept = Outlined(selection), earlier_runs.found if earlier_runs else None
    known = {key.digest: (key, run) for key, run, _ in kept.reported()} if kept and not renew else {}
    kept_clips = earlier_runs.clips if earlier_runs and not renew else {}
    for index, file in enumerate(selection.files):
        header = file.header
        run = RunResult(name=file.name, frames=values.integer(header, "NumberOfFrames") or 1)
        shape: tuple[int | None, ...] = values.integer(header, "Rows"), values.integer(header, "Columns")
        try:
            if len(outlined.key_frames) == MAX_ANALYSED_RUNS:
                raise Rejection(f"The limit is {MAX_ANALYSED_RUNS} analysed runs for one study.")
            loaded = file.load()
            shape = loaded.frames.shape[1:]
            digest = digest_of([_pixels_digest(loaded), models.manifest.identity])
            if (earlier := known.get(digest)) and _is_calibrated_as(earlier[1], header):
                key = earlier[0].model_copy(update=_reference(index, header))
                run = earlier[1].model_copy(update={"name": file.name})
            else:
                findings = analysis.analyze(loaded, models)
                run = findings.added_to(run, calibration_of(of_frame(header, findings.key_frame)))
                key = _key_frame(index, header, findings, digest)
        except Rejection as refusal:
            run.skipped = str(refusal)
        else:
            run.primary_angle_deg, run.secondary_angle_deg = angles_deg(header, _key_index(run))
            outlined.key_frames.append(key.model_copy(update={"frame_ms": loaded.frame_ms}))
            outlined.pixels.append(loaded.frames[_key_index(run)].copy())
            if len(loaded.frames) > 1:
                name = clip_name(key)
                outlined.clips[name] = kept_clips.get(name) or clip_of(loaded.frames, outlined.pixels[-1])
        outlined.runs.append(run)
        outlined.shapes.append(shape)
    _give_numbers(outlined, kept)
    return outlined


def _pixels_digest(run: Run) -> str:
    content = hashlib.sha256(repr((run.frames.shape, run.frame_ms)).encode())
    for pixels in (run.frames,) if run.shutter is None else (run.frames, run.shutter):
        content.update(np.ascontiguousarray(pixels).data)
    return content.hexdigest()


def _key_index(run: RunResult) -> int:
    return (run.key_frame or 1) - 1


def _is_calibrated_as(run: RunResult, header: Dataset) -> bool:
    return calibration_of(of_frame(header, _key_index(run))) == run.calibration


def _key_frame(run: int, header: Dataset, findings: analysis.Findings, digest: str) -> KeyFrame:
    return KeyFrame(
        **_reference(run, header),
        digest=digest,
        polygons=[(outline.category, outline.points.round(3).tolist()) for outline in findings.outlines],
        candidate_polygons=[outline.points.round(2).tolist() for outline in findings.figures.outlines],
        curves=findings.figures.curves,
    )


def _reference(run: int, header: Dataset) -> dict[str, Any]:
    sop_class, sop_uid = (values.text(header, keyword) for keyword in ("SOPClassUID", "SOPInstanceUID"))
    return {"run": run, "sop_class": sop_class, "sop_uid": sop_uid, "history": PixelHistory.of(header)}


def drawing_of(outlined: Outlined, manifest: AngioManifest, backend: str) -> DrawnRuns | NoRuns:
    selection = outlined.selection
    if selection.identity is None:
        return NoRuns((*selection.notes, "The study holds no angiogram.")[0], outlined)
    report = AngioReport.of(outlined.runs, manifest, backend)
    report.series, report.notes = _series_uses(outlined), [*selection.notes, *report.notes]
    source = AngioSource(identity=selection.identity, key_frames=outlined.key_frames)
    return DrawnRuns(StoredAngio(report, source, outlined.pixels), outlined.clips, outlined)


def _give_numbers(outlined: Outlined, kept: StoredAngio | None) -> None:
    """A run keeps its number while its pixels and the bundle stand, and no other run is given that number."""

    def known_as(runs: Sequence[RunResult], keys: Sequence[KeyFrame]) -> list[tuple[RunResult, str]]:
        digests = {key.run: key.digest for key in keys}
        return [(run, digests.get(index, run.name)) for index, run in enumerate(runs)]

    earlier = {run.number: name for run, name in known_as(kept.result.runs, kept.source.key_frames)} if kept else {}
    unused = count(max(earlier, default=0) + 1)
    for run, name in known_as(outlined.runs, outlined.key_frames):
        run.number = next((number for number in earlier if earlier[number] == name), None) or next(unused)
        earlier.pop(run.number, None)


def _series_uses(outlined: Outlined) -> list[SeriesUse]:
    uses: dict[str, SeriesUse] = {}
    for file, run in zip(outlined.selection.files, outlined.runs, strict=True):
        if not (header := file.header):
            continue
        uid, number = values.text(header, "SeriesInstanceUID"), values.integer(header, "SeriesNumber")
        description = values.text(header, "SeriesDescription")
        use = uses.setdefault(uid, SeriesUse(uid=uid, number=number, description=description, images=0, used=False))
        use.images += 1
        use.used |= not run.skipped
        if run.skipped:
            use.reason = f"{use.reason or ''} {run.sentence}".strip()
    return list(uses.values())
