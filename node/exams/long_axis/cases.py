"""What a reader drew on the views of a signed result, as labelled frames."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from node.exams.long_axis.files import TRACED_FILE
from pipeline.cine.atria.tracings import Traced, Tracing
from pipeline.imaging.contours import Structure
from pipeline.imaging.outlines import coverage
from pipeline.imaging.series import ImageSeries

# In the order in which they are painted. The LV has its usual value.
LABELS = {Traced.RA: 5, Traced.LA: 4, Traced.LV: Structure.LV}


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


def write_traced(path: Path, out: Path) -> None:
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
