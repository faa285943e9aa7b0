"""Masks of late enhancement as files."""

import logging
from pathlib import Path

import nibabel as nib

from dicom_io.write.scar.stored import measured_in
from node.exams.scar.findings import ScarFindings
from pipeline.formats.nifti_grid import FileGrid
from pipeline.formats.nifti_labels import write_labels
from pipeline.scar.labelled import CASE_FOLDER, write_stack
from pipeline.scar.report import WithScar

log = logging.getLogger(__name__)


def write_masks(findings: ScarFindings, out: Path) -> None:
    """On the scanner's grid, with the values of `Tissue`."""
    stack, labels = findings.drawing.stack, findings.labels
    if stack is None or labels is None or (placement := stack.geometry.placement) is None:
        return
    images, labels = (stack.geometry.on_scanner_grid(each) for each in (stack.pixels[0], labels))
    grid = FileGrid.around(placement, *labels.shape[1:])
    (out / "scar").mkdir(parents=True, exist_ok=True)
    nib.save(nib.Nifti1Image(grid.to_file(images), grid.affine_mm), out / "scar" / "images.nii.gz")
    write_labels(out / "scar" / "labels.nii.gz", labels, grid)


def write_case(case: Path, out: Path) -> None:
    """Only masks that their reader confirmed. It keeps the size of a pixel, and no place in the scanner."""
    if (measured := measured_in(case)) is None:
        return
    (source, geometry, stack), report = measured, WithScar.read(case)
    if (scar := report.scar) is None or scar.candidate or not (labels := stack.labels_in(report)).any():
        return
    if source.history.burned_in_text:
        log.warning("Late enhancement is left out of a case, because its images have text burned into them.")
    elif scar.scored_otherwise:
        log.warning("Late enhancement is left out of a case, because its reader scored it otherwise than it is drawn.")
    else:
        write_stack(stack.images, labels, geometry.pixel_mm, out / CASE_FOLDER)
