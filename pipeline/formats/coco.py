"""Polygons in COCO's format, and folders in the layout of the ARCADE challenge."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pipeline.errors import UserError
from pipeline.formats.text import read_text


@dataclass(frozen=True)
class Outline:
    category: int
    # x and y. The first pixel covers the square from (0, 0) to (1, 1).
    points: NDArray[np.float64]

    @property
    def area(self) -> float:
        x, y = self.points.T
        return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)


def read_split(folder: Path) -> dict[Path, list[Outline]]:
    """Each image of `folder/images`, with its outlines from `folder/annotations/<folder's name>.json`."""
    path = folder / "annotations" / f"{folder.name}.json"
    try:
        document = json.loads(read_text(path))
        # An image's id is not always the number in its name.
        files = {image["id"]: folder / "images" / Path(image["file_name"]).name for image in document["images"]}
        outlines: dict[Path, list[Outline]] = {file: [] for file in sorted(files.values())}
        for annotation in document["annotations"]:
            outlines[files[annotation["image_id"]]] += [
                Outline(int(annotation["category_id"]), np.reshape(polygon, (-1, 2)).astype(float))
                for polygon in annotation["segmentation"]
                if len(polygon) >= 6
            ]
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} does not hold COCO polygons: {type(error).__name__}: {error}") from error
    return outlines


def coco_document(
    images: Sequence[tuple[Mapping[str, object], Sequence[Outline]]], categories: Mapping[int, str]
) -> dict[str, object]:
    """Each image comes as its entry, less the id, and its outlines."""
    found = [(image_id, outline) for image_id, (_, outlines) in enumerate(images, start=1) for outline in outlines]
    return {
        "images": [{"id": image_id, **entry} for image_id, (entry, _) in enumerate(images, start=1)],
        "categories": [{"id": category, "name": name} for category, name in categories.items()],
        "annotations": [
            {
                "id": number,
                "image_id": image_id,
                "category_id": outline.category,
                "segmentation": [outline.points.round(3).ravel().tolist()],
                "area": round(outline.area, 2),
                "bbox": np.r_[outline.points.min(axis=0), np.ptp(outline.points, axis=0)].round(3).tolist(),
                "iscrowd": 0,
            }
            for number, (image_id, outline) in enumerate(found, start=1)
        ],
    }
