"""One input of `cinenode analyze`, from its files to its folder of results. Runs in a worker."""

import tempfile
from pathlib import Path
from typing import cast

import nibabel as nib
import numpy as np

from dicom_io.cine.load import affine_and_slots
from dicom_io.cine.render import render_measurements, render_pictures
from dicom_io.cine.stored import Stored
from dicom_io.examination import Request
from dicom_io.outputs import Output
from dicom_io.publication import Kind, Publication
from node.cine import CinePipeline
from pipeline.cine.data import AS_FOUND, Body, Labels
from pipeline.cine.interpret import Person, interpret
from pipeline.cine.pages import REPORT_TITLE, report_pages
from pipeline.cine.pages.contours import loop_frames
from pipeline.cine.result import CineResult
from pipeline.cine.views import Views
from pipeline.errors import Rejection
from pipeline.formats import acdc, nifti
from pipeline.formats.pictures import as_png
from pipeline.page import PRINT, Edition, Rgb, as_pdf


def analyze_case(pipeline: CinePipeline, source: Path, out: Path) -> CineResult:
    if not source.exists():
        raise Rejection("There is no such file or folder.")
    if source.name.lower().endswith((".nii", ".nii.gz")) or (source / acdc.INFO_FILE).is_file():
        return _research_case(pipeline, source, out)
    if source.suffix.lower() in (".png", ".jpg", ".jpeg"):
        raise Rejection("A single picture is not a cine stack. Angiograms are not analysed by this version.")
    return _dicom_case(pipeline, source, out)


def _research_case(pipeline: CinePipeline, source: Path, out: Path) -> CineResult:
    patient = acdc.read_patient(source) if source.is_dir() else None
    cine, header = (patient.cine, patient.header) if patient else nifti.read_cine(source)
    body = patient.body if patient else Body()
    findings = pipeline.analyze(cine, body, AS_FOUND)
    result = interpret(findings, cine, body, Person(), pipeline.site)
    if patient and result.stack:
        result.stack.ed_phase, result.stack.es_phase = patient.frames
    result = cast(CineResult, pipeline.consult(result)[0])
    views = Views.of(cine, findings.masks)
    _write_masks(out, views.labels, header)
    (out / "report.pdf").write_bytes(as_pdf(report_pages(result, views, Edition(result, theme=PRINT)), REPORT_TITLE))
    for page in report_pages(result, views, Edition(result)):
        _write_picture(out, page.name, page.pixels())
    if len(views.loop_images):
        _write_picture(out, "loop", loop_frames(views, Edition(result)), 1000 / len(views.loop_images))
    return result


def _dicom_case(pipeline: CinePipeline, source: Path, out: Path) -> CineResult:
    # A DICOMDIR lists the files around it, and reading those needs no list.
    folder = source.parent if source.name.upper() == "DICOMDIR" else source
    files = sorted(path for path in folder.rglob("*") if path.is_file()) if folder.is_dir() else [source]
    with tempfile.TemporaryDirectory() as scratch:
        examined = pipeline.examine(Request(files, Path(scratch)))
        result = cast(CineResult, pipeline.consult(examined.result)[0])
        if examined.identity is None:
            return result
        kept = Stored.load(Path(scratch))
    stored = Stored(result, kept.source, kept.views)
    outputs = [*render_measurements(stored, Publication()), *render_pictures(stored, Publication(), set(Kind))]
    (out / "dicom").mkdir(exist_ok=True)
    for output in outputs:
        output.dataset.save_as(out / "dicom" / f"{output.name}.dcm", enforce_file_format=True)
        _write_plain_copy(output, out)
    if stored.views and (geometry := stored.source.geometry):
        affine, slots = affine_and_slots(geometry, stored.views.grid)
        labels = geometry.turn.undo(stored.views.labels)
        spaced = np.zeros((2, slots[-1] + 1, *labels.shape[2:]), np.uint8)
        spaced[:, slots] = labels
        _write_masks(out, spaced, nifti.header_for(affine))
    return result


def _write_plain_copy(output: Output, out: Path) -> None:
    if output.kind is Kind.PAGES:
        _write_picture(out, output.name, output.dataset.pixel_array)
    elif output.kind is Kind.LOOP:
        _write_picture(out, "loop", output.dataset.pixel_array, float(output.dataset.FrameTime))
    elif output.kind is Kind.PDF:
        (out / "report.pdf").write_bytes(
            output.dataset.EncapsulatedDocument[: output.dataset.EncapsulatedDocumentLength]
        )


def _write_masks(out: Path, labels: Labels, header: nib.Nifti1Header) -> None:
    for name, volume in zip(("mask_ed", "mask_es"), labels, strict=True):
        nifti.write_labels(out / f"{name}.nii.gz", volume, header)


def _write_picture(out: Path, name: str, pixels: Rgb, frame_ms: float | None = None) -> None:
    (out / f"page-{name}.png").write_bytes(as_png(pixels, frame_ms))
