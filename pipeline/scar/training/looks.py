"""Random changes that make one hospital's PSIR stand in for other infarcts, contrasts and scanners.

Images have healthy wall at 0 and blood at 1. They and their masks have a slice and its neighbours as channels.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from pipeline.training.draw import Draw, pixel_offsets

MAGNITUDE_SHARE = 0.55
# Nothing in the body is this dark, so it is padding.
PADDING_BELOW = -4.0


class Slices(NamedTuple):
    images: Tensor
    cavity: Tensor
    healthy: Tensor
    scar: Tensor
    no_reflow: Tensor
    # From 0 at the endocardium to 1 at the epicardium.
    depth: Tensor


def paint_infarct(slices: Slices, chosen: Tensor) -> Slices:
    """A bright wedge that grows outwards from the endocardium, sometimes around a dark core."""
    draw, (_, channels, _, size) = Draw(chosen), slices.images.shape
    x, y = pixel_offsets(size, chosen.device)
    towards = draw.uniform(-math.pi, math.pi) + draw.uniform(-0.2, 0.2, channels)
    aside = ((x * towards.cos() + y * towards.sin()) / torch.hypot(x, y)).clamp(-1, 1).acos()
    aside = aside / (draw.uniform(0.35, 1.7) * draw.factor(1.3, channels))
    ragged = draw.field(size // 6, size, channels) * draw.uniform(0.03, 0.2)
    reach = draw.uniform(0.45, 1.8) * (1 - aside ** draw.uniform(2, 6)) + ragged
    infarct = torch.sigmoid((reach - slices.depth) / draw.uniform(0.04, 0.12)) * slices.healthy * chosen
    core = draw.uniform(0.35, 0.7) * (1 - (aside / draw.uniform(0.25, 0.7)) ** 2) + ragged
    core = torch.sigmoid((core.minimum(reach - 0.35) - slices.depth) / 0.06) * infarct * draw.chance(0.2)
    level = draw.uniform(0.6, 1.5) * (1 + draw.field(size // 4, size, channels) * draw.uniform(0.05, 0.25))
    images = slices.images + _softened(infarct - core) * (level - slices.images).clamp(min=0)
    return slices._replace(
        images=images,
        healthy=slices.healthy - infarct,
        scar=slices.scar + infarct - core,
        no_reflow=slices.no_reflow + core,
    )


def other_scan(slices: Slices) -> Tensor:
    draw, size = Draw(slices.images), slices.images.shape[-1]
    # Blood clears faster than scar, so their contrast depends on the dose and the delay.
    change = slices.cavity * draw.uniform(-0.4, 0.3) + slices.scar * draw.uniform(-0.15, 0.5)
    images = slices.images + slices.images.clamp(min=0) * _softened(change) * draw.chance(0.5)
    images = images.lerp(_softened(images), draw.uniform(-0.8, 1) * draw.chance(0.5))
    noise = draw.uniform(0, 0.45) ** 2 * draw.chance(0.6)
    images = images + noise * _grain(draw, images)
    # A magnitude image loses the sign, about a null point that is rarely just the healthy wall's.
    nulled = (images + draw.uniform(-0.1, 0.45)) * (images > PADDING_BELOW)
    # Lung and air give no signal whatever the inversion time, so what is darker than the wall often stays dark.
    nulled = nulled.maximum(-nulled * draw.uniform(-0.5, 1.5).clamp(0, 1))
    magnitude = (nulled**2 + (noise * _grain(draw, images)) ** 2 + 1e-4) ** (draw.factor(1.5) / 2)
    magnitude = magnitude * (draw.field(3, size) * draw.uniform(0, 0.35)).exp()
    signed = images + draw.field(3, size) * draw.uniform(0, 0.15)
    images = torch.where(draw.chance(MAGNITUDE_SHARE), magnitude, signed)
    # Archives clip to a window.
    return images.minimum(torch.where(draw.chance(0.2), draw.uniform(1.3, 2.5), math.inf))


def _softened(planes: Tensor) -> Tensor:
    """A change with a sharp edge would draw the answer on the image."""
    return avg_pool2d(planes.contiguous(), 3, stride=1, padding=1, count_include_pad=False)


def _grain(draw: Draw, images: Tensor) -> Tensor:
    """Noise of about unit spread, fine or coarse."""
    _, channels, _, size = images.shape
    return torch.where(draw.chance(0.4), torch.randn_like(images), 1.5 * draw.field(size // 2, size, channels))
