"""Where to click, for a ventricle to be drawn on a slice that lacks it."""

import numpy as np
from scipy.ndimage import distance_transform_edt

from pipeline.cine.mending.mender import Click, ventricle_of
from pipeline.errors import UserError
from pipeline.imaging.contours import Contours, Phase, Structure


def click_to_take_in(contours: Contours, phase: Phase, index: int, pool: Structure) -> Click:
    """In the middle of its cavity on the nearest image that has one."""
    free = np.isin(contours.labels[phase, index], (0, *ventricle_of(pool)))
    # The other phase is further off than the next slice, since the base moves by about a slice.
    drawn = sorted(
        np.argwhere(contours.areas_mm2(pool)).tolist(), key=lambda at: abs(at[1] - index) + 1.5 * (at[0] != phase)
    )
    for other_phase, other_index in drawn:
        if (cavity := (contours.labels[other_phase, other_index] == pool) & free).any():
            depths = distance_transform_edt(cavity, contours.geometry.pixel_mm)
            row, column = np.unravel_index(depths.argmax(), depths.shape)
            return Click(int(row), int(column), pool, inside=True)
    raise UserError(f"No other slice shows where the {pool.name} lies. Click on it.")
