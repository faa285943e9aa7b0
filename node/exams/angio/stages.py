"""From a study's runs, or one picture, to stored findings."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_json
from pydicom import Dataset

from dicom_io import values
from dicom_io.identity import Identity
from dicom_io.pixel_history import PixelHistory
from dicom_io.study.calibration import calibration_of
from dicom_io.study.files import read_object
from dicom_io.study.inventory import Inventory
from dicom_io.study.roles import AcquisitionRole
from dicom_io.study.runs import angles_deg, load_run, of_frame
from dicom_io.write.angio.stored import AngioSource, KeyFrame, StoredAngio
from node.exams.part import Findings, digest_of
from pipeline.angio import analysis
from pipeline.angio.analysis import Run
from pipeline.angio.manifest import AngioManifest
from pipeline.angio.models import Models
from pipeline.angio.result import AngioReport, RunResult
from pipeline.angio.segments import CATEGORY_NAMES
from pipeline.errors import Rejection
from pipeline.formats.coco import coco_document
from pipeline.formats.pictures import read_grey
from pipeline.formats.text import write_csv
from pipeline.report.model import SeriesUse

# Each takes two series numbers, of the hundred that a result has.
MAX_ANALYSED_RUNS = 32
DIAMETERS_FILE = "diameters.csv"
CAPTURED = (
    "The angiogram was saved as Secondary Capture, which is a picture of the run and may have been windowed or "
    "written on. Send the original X-Ray Angiographic objects."
)


@dataclass(frozen=True)
class RunFile:
    name: str
    path: Path
    load: Callable[[], Run]
    # Empty for a picture.
    header: Dataset = field(default_factory=Dataset)


@dataclass(frozen=True)
class AngioSelection:
    # In the order in which they were taken.
    files: list[RunFile]
    identity: Identity | None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Outlined:
    selection: AngioSelection
    # One for each file.
    runs: list[RunResult] = field(default_factory=list)
    shapes: list[tuple[int | None, ...]] = field(default_factory=list)
    # One for each run that was not skipped.
    key_frames: list[KeyFrame] = field(default_factory=list)
    pixels: list[np.ndarray] = field(default_factory=list)


def select_runs(inventory: Inventory) -> AngioSelection:
    found = [file for acquisition in inventory.with_role(AcquisitionRole.ANGIOGRAM) for file in acquisition.files]
    if not found:
        captured = inventory.with_role(AcquisitionRole.CAPTURED_ANGIOGRAM)
        return AngioSelection([], None, (CAPTURED, *inventory.notes) if captured else inventory.notes)
    if len({file.study_uid for file in found}) > 1:
        raise Rejection("The folder holds angiograms of more than one study. Give each study as an input of its own.")
    headers = {file.sop_uid: read_object(file.path, pixels=False) for file in found}

    def order(sop_uid: str) -> tuple[int, int, str]:
        series, instance = (values.integer(headers[sop_uid], key) or 0 for key in ("SeriesNumber", "InstanceNumber"))
        return series, instance, sop_uid

    found.sort(key=lambda file: order(file.sop_uid))
    files = []
    for number, file in enumerate(found, start=1):
        header = headers[file.sop_uid]
        series = values.integer(header, "SeriesNumber")
        name = f"Run {number}" if series is None else f"Run {number} (series {series})"
        files.append(RunFile(name, file.path, partial(load_run, file.path, header), header))
    return AngioSelection(files, Identity.of(inventory.header_for(found, "the angiogram")), inventory.notes)


def select_picture(source: Path) -> AngioSelection:
    return AngioSelection([RunFile("The image", source, lambda: Run(read_grey(source)[None]))], Identity.nobody())


def outline_runs(selection: AngioSelection, models: Models, kept_in: Path | None = None) -> Outlined:
    """A run that the result in `kept_in` has is not analysed again."""
    outlined, kept = Outlined(selection), StoredAngio.load(kept_in) if kept_in else None
    known = {key.digest: (key, kept.result.runs[key.run]) for key in kept.source.key_frames} if kept else {}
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
            outlined.key_frames.append(key)
            outlined.pixels.append(loaded.frames[_key_index(run)].copy())
        outlined.runs.append(run)
        outlined.shapes.append(shape)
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


@dataclass(frozen=True, kw_only=True)
class RunFindings(Findings):
    outlined: Outlined
    report: AngioReport
    stored: StoredAngio | None = None


def findings_of(outlined: Outlined, manifest: AngioManifest, backend: str) -> RunFindings:
    selection = outlined.selection
    if selection.identity is None:
        reason = (*selection.notes, "The study holds no angiogram.")[0]
        return RunFindings(outlined=outlined, report=AngioReport.rejected(reason))
    report = AngioReport.of(outlined.runs, manifest, backend)
    report.series, report.notes = _series_uses(outlined), [*selection.notes, *report.notes]
    source = AngioSource(identity=selection.identity, key_frames=outlined.key_frames)
    stored = StoredAngio(report, source, outlined.pixels)
    return RunFindings(outlined=outlined, report=report, stored=stored, **vars(standing_on(stored)))


def standing_on(stored: StoredAngio) -> Findings:
    digest = digest_of(hashlib.sha256(frame.astype("<f4").tobytes()).hexdigest() for frame in stored.pixels)
    runs = [(run.name, run.frames, run.primary_angle_deg, run.secondary_angle_deg) for run in stored.result.runs]
    figures = [(run.candidates, run.other_marks) for run in stored.result.runs if run.measured_frames]
    contours = digest_of([digest, *(key.polygons for key in stored.source.key_frames), *map(to_json, figures)])
    calibrations = [run.calibration.model_dump_json() for run in stored.result.runs if run.calibration]
    identity = stored.source.identity
    facts = identity.as_filed, *runs, *calibrations
    return Findings(series=(digest,), contours=(contours,), facts=facts, identity=identity)


def write_annotations(outlined: Outlined, out: Path) -> None:
    outlines = {key.run: key.outlines for key in outlined.key_frames}
    images = []
    for index, (file, run) in enumerate(zip(outlined.selection.files, outlined.runs, strict=True)):
        entry = dict[str, object](file_name=file.path.name)
        height, width = outlined.shapes[index]
        if height:
            entry |= {"width": width, "height": height}
        if file.header:
            entry["frame"] = run.key_frame
        images.append((entry, outlines.get(index, [])))
    (out / "annotations.json").write_text(json.dumps(coco_document(images, CATEGORY_NAMES)) + "\n", encoding="utf-8")


def write_diameters(outlined: Outlined, out: Path) -> None:
    rows = []
    for key in outlined.key_frames:
        run = outlined.runs[key.run]
        for vessel, curve in enumerate(key.curves, start=1):
            rows += [
                {
                    "run": key.run + 1,
                    "frame": run.key_frame,
                    "vessel": vessel,
                    "segment": curve.segments[place],
                    "x": x,
                    "y": y,
                    "diameter_px": curve.diameter[place],
                    "reference_px": curve.reference[place],
                    "diameter_mm": run.calibration.mm(curve.diameter[place]) if run.calibration else None,
                    "not_measurable": curve.not_measurable[place],
                }
                for place, (x, y) in enumerate(curve.points)
            ]
    if rows:
        write_csv(out / DIAMETERS_FILE, rows)
    else:
        (out / DIAMETERS_FILE).unlink(missing_ok=True)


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
