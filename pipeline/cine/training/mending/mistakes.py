"""Wrong contours to learn from, and the click that a reader would make on each."""

import math
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pipeline.cine.mending.crop import CROP_PIXELS, click_shape
from pipeline.imaging.arrays import Labels
from pipeline.imaging.contours import Structure, tapers
from pipeline.training.draw import Draw, pixel_offsets

NOTHING = -1
# How much more often than a middle slice each of these is mended.
BASE, BELOW_BASE, APEX = 6.0, 2.0, 2.5
POOL_WEIGHTS = {Structure.RV: 1.5, Structure.LV: 0.8}


class Flaw(IntEnum):
    NONE = 0
    CUT = 1
    BULGE = 2
    # The reader wants less than the data set's own readers drew.
    CUT_WANTED = 3


class Mistake(NamedTuple):
    """Each of the first three is a slice of either phase, counting on from ED into ES, or NOTHING."""

    image: int
    drawn: int
    wanted: int
    pool: Structure
    flaw: Flaw
    weight: float


def mistakes(masks: Labels) -> Iterator[Mistake]:
    """Networks fail at the ends, where they draw what belongs to the next slice or to the other phase."""
    phases, slices = masks.shape[:2]
    to_apex = 1 if tapers(np.count_nonzero(masks[0], axis=(1, 2))) else -1
    for pool, pool_weight in POOL_WEIGHTS.items():
        holds = np.asarray((masks == pool).any(axis=(2, 3))).ravel()
        for phase in range(phases):
            own = range(phase * slices, (phase + 1) * slices)
            if not (filled := [index for index in own if holds[index]][::to_apex]):
                continue
            base, apex = filled[0], filled[-1]
            for index in own:
                near = (index - 1, index + 1)
                others = [each for each in near if each in own] + [(index + slices) % len(holds)]
                others = [each for each in others if holds[each]]
                at_apex = (index - apex) * to_apex >= 0
                if holds[index]:
                    weight = {apex: APEX, base + to_apex: BELOW_BASE, base: BASE}.get(index, 0.5)
                    kinds = _on_a_filled_slice(index, others, index in (base, apex), pool)
                else:
                    weight = APEX if at_apex else BASE
                    kinds = _on_an_empty_slice(others, base if index == base - to_apex else NOTHING)
                for drawn, wanted, flaw, share in kinds:
                    yield Mistake(index, drawn, wanted, pool, flaw, pool_weight * weight * share)


Kind = tuple[int, int, Flaw, float]


def _on_a_filled_slice(index: int, others: list[int], is_end: bool, pool: Structure) -> Iterator[Kind]:
    yield NOTHING, index, Flaw.NONE, 0.3
    yield index, index, Flaw.CUT, 0.22 if pool is Structure.RV else 0.08
    yield index, index, Flaw.BULGE, 0.12
    for other in others:
        yield other, index, Flaw.NONE, 0.3 / len(others)
    if is_end:
        # Hospitals differ on where a ventricle ends, and the click must win.
        yield index, NOTHING, Flaw.NONE, 0.15
        if pool is Structure.RV:
            yield index, index, Flaw.CUT_WANTED, 0.07


def _on_an_empty_slice(others: list[int], base_below: int) -> Iterator[Kind]:
    for other in others:
        yield other, NOTHING, Flaw.NONE, 0.2 / len(others)
        yield other, NOTHING, Flaw.CUT, 0.06 / len(others)
    if base_below != NOTHING:
        yield NOTHING, base_below, Flaw.NONE, 0.05


def blurred(planes: Tensor, pixels: float) -> Tensor:
    places = torch.arange(planes.shape[-1], device=planes.device)
    # The floor keeps out denormal numbers, which are slow.
    kernel = (-(places[:, None] - places).abs() / pixels).clamp(min=-20).exp()
    kernel = kernel / kernel[len(places) // 2].sum()
    return kernel @ planes @ kernel


def cut(region: Tensor) -> Tensor:
    """What lies on one side of a curve through the region."""
    draw = Draw(region)
    x, y = pixel_offsets(CROP_PIXELS, region.device)
    angle = draw.uniform(-math.pi, math.pi)
    along = x * angle.cos() + y * angle.sin() + draw.field(5, CROP_PIXELS) * draw.uniform(0, 6)
    area = region.sum((2, 3), keepdim=True) + 1e-3
    along = along - (along * region).sum((2, 3), keepdim=True) / area
    spread = ((along**2 * region).sum((2, 3), keepdim=True) / area).sqrt()
    kept = region * (along < spread * draw.uniform(-0.9, 0.9))
    # A network leaves no sharp corners.
    return (blurred(kept, 1.5) > 0.4) * (along < spread).float().maximum(kept)


def bulge(region: Tensor, image: Tensor) -> Tensor:
    """A leak into what is bright beside the region, as into the atrium, the outflow or fat."""
    draw = Draw(region)
    x, y = pixel_offsets(CROP_PIXELS, region.device)
    brightness = blurred(image, 1.0).clamp(-1, 1)
    beside = (blurred(region, 3.0) > 0.12) & (region < 0.5)
    from_x, from_y = _highest(beside * (4 + brightness + draw.field(8, CROP_PIXELS)))
    reach = 1 - torch.hypot(x - from_x, y - from_y) / draw.uniform(7, 22)
    return (reach + (brightness - 1) * draw.uniform(0.1, 0.6) + 0.15 * draw.field(10, CROP_PIXELS) > 0).float()


def click_on_error(drawn: Tensor, wanted: Tensor, structure: Tensor) -> Tensor:
    """Near the deepest error of the structure, which is given as one channel that is set."""
    drawn, wanted = ((planes * structure).sum(dim=1, keepdim=True) > 0.5 for planes in (drawn, wanted))
    errors = torch.cat([wanted & ~drawn, drawn & ~wanted], dim=1).float()
    draw = Draw(errors)
    depth = errors * blurred(errors, 4.0) * (draw.field(12, CROP_PIXELS) * draw.uniform(0, 0.25)).exp()
    missing, extra = depth.amax(dim=(2, 3), keepdim=True).split(1, dim=1)
    at_x, at_y = _highest(depth.amax(dim=1, keepdim=True))
    x, y = pixel_offsets(CROP_PIXELS, errors.device)
    click: Tensor = click_shape((x - at_x) ** 2 + (y - at_y) ** 2) * (missing - extra).sign() * structure
    return click


def _highest(plane: Tensor) -> tuple[Tensor, Tensor]:
    place, middle = plane.flatten(1).argmax(dim=1).view(-1, 1, 1, 1), (CROP_PIXELS - 1) / 2
    return place % CROP_PIXELS - middle, place // CROP_PIXELS - middle
