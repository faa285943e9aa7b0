"""The files that `cinenode analyze` writes beside an angiogram's result."""

import json
from pathlib import Path

from node.exams.angio.kept import Outlined
from pipeline.angio.segments import CATEGORY_NAMES
from pipeline.formats.coco import coco_document
from pipeline.formats.text import write_csv

DIAMETERS_FILE = "diameters.csv"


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
