"""A square of an image, at the pixel size that a network wants."""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from pipeline.imaging.arrays import Floats, Labels, Values


@dataclass(frozen=True)
class Square:
    # A row and a column of the image.
    centre: tuple[float, float]
    # How many of the image's rows, and of its columns, one pixel of the square spans.
    step: tuple[float, float]
    pixels: int

    @classmethod
    def sized(
        cls, centre: tuple[float, float], pixel_mm: float, image_mm: tuple[float, float], pixels: int
    ) -> "Square":
        return cls(centre, (pixel_mm / image_mm[0], pixel_mm / image_mm[1]), pixels)

    @property
    def _to_image(self) -> Values:
        top, left = np.subtract(self.centre, np.multiply(self.step, (self.pixels - 1) / 2))
        return np.array([(self.step[1], 0, left), (0, self.step[0], top)])

    def cut(self, image: Floats) -> Floats:
        """Beyond the image, its edge repeats."""
        # Shrinking without a blur would alias fine detail and noise.
        if (step := min(self.step)) > 1.3:
            image = cast(Floats, cv2.GaussianBlur(image, (0, 0), 0.4 * (step**2 - 1) ** 0.5))
        flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (self.pixels, self.pixels)
        return cast(Floats, cv2.warpAffine(image, self._to_image, size, flags=flags, borderMode=cv2.BORDER_REPLICATE))

    def cut_labels(self, labels: Labels) -> Labels:
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        return cast(Labels, cv2.warpAffine(labels, self._to_image, (self.pixels, self.pixels), flags=flags))

    def place_of(self, pixel: tuple[int, int]) -> tuple[float, float]:
        """Takes a row and a column of the image."""
        row, column = np.subtract(pixel, self.centre) / self.step + (self.pixels - 1) / 2
        return row, column

    def paste(self, planes: Floats, shape: tuple[int, ...]) -> Floats:
        """Back on the image's grid, with 0 outside the square."""
        return np.stack([cv2.warpAffine(plane, self._to_image, shape[::-1]) for plane in planes]).astype(np.float32)
