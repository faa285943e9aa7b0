"""The pixels that reports show, kept beside a result so that it can be drawn after the study has gone."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.cine.result import CineReport
from pipeline.cine.segmented import Segmented
from pipeline.formats.pixels import is_whole_numbers, pack, unpack
from pipeline.imaging.arrays import Floats, Labels
from pipeline.imaging.contours import Contours, DrawnBy, Phase, Structure
from pipeline.imaging.geometry import Geometry, Placement
from pipeline.imaging.series import ImageSeries

VOLUMES = {Structure.RV: "rv_edv_ml", Structure.MYOCARDIUM: "myocardium_ed_ml", Structure.LV: "lv_edv_ml"}


@dataclass(frozen=True)
class ReportImages:
    contours: Contours
    # ED and ES, then slice, row, column.
    images: Floats
    # Phase, then the basal, mid and apical slice, cropped. Empty without a whole cycle.
    loop_images: Floats
    loop_labels: Labels

    @classmethod
    def of(cls, cine: ImageSeries, segmented: Segmented) -> "ReportImages":
        contours, cycle = segmented.contours, segmented.cycle
        images = cine.pixels[list(contours.phases)]
        loop_images, loop_labels = np.zeros((0, 3, 1, 1), np.float32), np.zeros((0, 3, 1, 1), np.uint8)
        if cycle is not None:
            slices = contours.lv_slices(Phase.ED)
            shown = [slices[int(share * len(slices))] for share in (0.2, 0.5, 0.78)]
            loop_images = np.array([[cycle.window.cut(image) for image in volume[shown]] for volume in cine.pixels])
            if is_whole_numbers(images):
                # Resampling adds fractions that the scanner never measured, and they take six times the room.
                loop_images = loop_images.round()
            loop_labels = cycle.labels[:, shown]
        return cls(contours, images, loop_images, loop_labels)

    @property
    def geometry(self) -> Geometry:
        return self.contours.geometry

    @property
    def labels(self) -> Labels:
        return self.contours.labels

    def as_in(self, result: CineReport) -> "ReportImages":
        """Without the contours whose volumes a reader has left out."""
        if not (gone := [structure for structure, key in VOLUMES.items() if key not in result.measurements]):
            return self
        labels, loop_labels = (np.where(np.isin(each, gone), 0, each) for each in (self.labels, self.loop_labels))
        return replace(self, contours=replace(self.contours, labels=labels), loop_labels=loop_labels)

    def save(self, path: Path) -> None:
        np.savez(
            path,
            pixel_mm=self.geometry.pixel_mm,
            slice_positions_mm=self.geometry.slice_positions_mm,
            packed_images=pack(self.images),
            packed_labels=pack(self.labels),
            packed_loop_images=pack(self.loop_images),
            packed_loop_labels=pack(self.loop_labels),
        )

    @classmethod
    def load(
        cls, path: Path, placement: Placement | None, phases: tuple[int, int], drawn_by: DrawnBy
    ) -> "ReportImages":
        """The file holds the arrays, and the rest is stored beside it as JSON."""
        with np.load(path, allow_pickle=False) as stored:

            def array(name: str, dtype: type[np.generic]) -> NDArray[Any]:
                # Earlier versions did not pack them.
                return stored[name] if name in stored else unpack(stored[f"packed_{name}"], dtype)

            pixel_mm, positions_mm = (tuple(stored[name].tolist()) for name in ("pixel_mm", "slice_positions_mm"))
            contours = Contours(
                Geometry(pixel_mm, positions_mm, placement), array("labels", np.uint8), phases, drawn_by
            )
            loop = array("loop_images", np.float32), array("loop_labels", np.uint8)
            return cls(contours, array("images", np.float32), *loop)
