"""The outlines on the report's tiles."""

import cv2
import numpy as np
import pytest

from pipeline.cine.pages.contours import outlines
from pipeline.imaging.contours import Structure
from pipeline.imaging.window import Window

# Four of its pixels to one of the slice, whose middle it shares.
WINDOW = Window((49.5, 49.5), (0.25, 0.25), (300, 300))


def disc(row, column, radius):
    rows, columns = np.indices((100, 100))
    return np.hypot(rows - row, columns - column) <= radius


def test_an_outline_lies_on_the_edge_of_its_region():
    region = disc(40, 60, 15)
    ((structure, outline),) = outlines(region * np.uint8(Structure.RV), WINDOW)
    moments = cv2.moments(outline.astype(np.float32))
    centre = WINDOW.locate(moments["m01"] / moments["m00"] - 0.5, moments["m10"] / moments["m00"] - 0.5)
    assert (structure, centre) == (Structure.RV, pytest.approx((40, 60), abs=0.1))
    assert 0.25 * np.sqrt(moments["m00"] / np.pi) == pytest.approx(np.sqrt(region.sum() / np.pi), abs=0.25)


def test_an_outline_is_closed_where_its_region_meets_the_edge_of_the_slice():
    ((_, outline),) = outlines(disc(0, 0, 10) * np.uint8(Structure.RV), WINDOW)
    assert (outline[0] == outline[-1]).all()
    assert WINDOW.locate(*(outline.min(axis=0)[::-1] - 0.5)) == pytest.approx((-0.5, -0.5), abs=0.25)


def test_an_empty_slice_has_no_outline():
    assert list(outlines(np.zeros((100, 100), np.uint8), WINDOW)) == []
