"""A signed cine result as a labelled case, in ACDC's layout, with whatever a reader drew on its long-axis views."""

import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from PIL import Image

from dicom_io.write.cine.stored import StoredCine
from node.exams.cine.files import TRACED_FILE
from node.exams.cine.reading_outlines import coverage
from pipeline.cine.atria.tracings import Traced, Tracing
from pipeline.formats import INFO_FILE
from pipeline.imaging.contours import Phase, Structure
from pipeline.imaging.series import ImageSeries

# In the order in which they are painted. The LV has its usual value.
LABELS = {Traced.RA: 5, Traced.LA: 4, Traced.LV: Structure.LV}

log = logging.getLogger(__name__)


def write_case(case: Path, out: Path, patient: str) -> None:
    """It keeps the size of a voxel, and neither a place in the scanner nor anything about the body."""
    stored = StoredCine.load(case)
    if (views := stored.views) is None:
        return
    if stored.source.history.burned_in_text:
        log.warning("A case is left out, because its headers say that its images have text burned into them.")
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
    if (case / TRACED_FILE).exists():
        _write_traced(case / TRACED_FILE, out / "long_axis")


def keep_traced(folder: Path, traced: Mapping[str, tuple[ImageSeries, Sequence[Tracing]]]) -> None:
    """Keeps the images that have been drawn on, for the signed case. Takes each view by its name."""
    images, about = {}, dict[str, dict[str, Any]]()
    for name, (series, tracings) in traced.items():
        for each in tracings:
            frame = f"{name}_{each.phase + 1:02d}"
            images[frame] = series.pixels[each.phase, 0]
            known = {"view": name, "phase": each.phase + 1, "pixel_mm": series.geometry.pixel_mm, "points_mm": {}}
            about.setdefault(frame, known)["points_mm"][each.what] = each.points
    if images:
        np.savez_compressed(folder / TRACED_FILE, allow_pickle=False, about=json.dumps(about), **images)


def _write_traced(path: Path, out: Path) -> None:
    for folder in ("images", "masks"):
        (out / folder).mkdir(parents=True)
    with np.load(path) as kept:
        about = json.loads(str(kept["about"]))
        for frame, drawn in about.items():
            image, mask = kept[frame], np.zeros(kept[frame].shape, np.uint8)
            for what, label in LABELS.items():
                if what in drawn["points_mm"]:
                    mask[coverage([drawn["points_mm"][what]], mask.shape, drawn["pixel_mm"]) >= 0.5] = label
            grey = (image - image.min()) * (255 / max(np.ptp(image), 1e-6))
            for folder, pixels in (("images", grey.round().astype(np.uint8)), ("masks", mask)):
                Image.fromarray(pixels).save(out / folder / f"{frame}.png")
    (out / "tracings.json").write_text(json.dumps(about), encoding="utf-8")
