"""A signed cine result as a labelled case, in ACDC's layout."""

import logging
from pathlib import Path

import nibabel as nib
import numpy as np

from dicom_io.write.cine.stored import StoredCine
from pipeline.formats import INFO_FILE
from pipeline.imaging.contours import Phase

log = logging.getLogger(__name__)


def write_case(case: Path, out: Path, patient: str) -> None:
    """It keeps the size of a voxel, and neither a place in the scanner nor anything about the body."""
    stored = StoredCine.load(case)
    if (views := stored.views) is None:
        return
    if stored.source.history.burned_in_text:
        log.warning("A case is left out, because its headers say that its images have text burned into them.")
        return
    if views.as_in(stored.result) is not views:
        log.warning("A case is left out, because its reader did not sign all of its contours.")
        return
    out.mkdir(parents=True)
    rows_mm, columns_mm = views.geometry.pixel_mm
    affine = np.diag([columns_mm, rows_mm, views.geometry.slice_spacing_mm, 1])
    frames = {phase: views.contours.phases[phase] + 1 for phase in Phase}
    for phase, frame in frames.items():
        for suffix, voxels in (("", views.images[phase]), ("_gt", views.labels[phase])):
            nib.save(nib.Nifti1Image(voxels.T, affine), out / f"{out.name}_frame{frame:02d}{suffix}.nii.gz")
    info = f"ED: {frames[Phase.ED]}\nES: {frames[Phase.ES]}\nPatient: {patient}\n"
    (out / INFO_FILE).write_text(info, encoding="utf-8")
