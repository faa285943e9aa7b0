"""A companion shows the same place in the patient as the large image does."""

import numpy as np
import pytest

from node.exams.canvas import Companion
from pipeline.imaging.annotation import CanvasId
from pipeline.imaging.geometry import Geometry, Placement
from pipeline.imaging.series import ImageSeries

AXIAL, QUARTER_TURNED, CORONAL = (1, 0, 0, 0, 1, 0), (0, 1, 0, -1, 0, 0), (1, 0, 0, 0, 0, -1)


def series_at(origins, orientation, pixel_mm=1):
    geometry = Geometry.placed(Placement(tuple(origins), orientation, (pixel_mm, pixel_mm), 8))
    return ImageSeries(np.zeros((1, len(origins), 50, 50), "f4"), geometry)


LARGE = series_at([(0, 0, z) for z in (0, 10, 20, 60)], AXIAL)


def levels_of(series):
    return Companion.of(CanvasId("part", "digest"), "Title", series, LARGE).levels


def test_slices_and_points_are_matched_across_order_turn_and_pixel_size():
    levels = levels_of(series_at([(40, 5, z) for z in (25, 17, 9, 1)], QUARTER_TURNED, pixel_mm=2))
    assert [level and level.slice for level in levels] == [4, 3, 2, None]
    # The middle of its pixel in row 1 and column 3 is at x = 38 and y = 11 in the patient.
    assert np.array([7, 3, 1]) @ np.reshape(levels[0].transform, (3, 2)) == pytest.approx((38.5, 11.5))


def test_another_plane_is_not_shown_as_if_it_were_the_same():
    assert levels_of(series_at([(0, 25, 40)], CORONAL)) == (None,) * 4
