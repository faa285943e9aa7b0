"""Random changes that stand in for other rooms, angles and doses. Each acts on a whole batch."""

import math

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, grid_sample, interpolate

from pipeline.training.draw import Draw, pixel_offsets, rotate


def other_angle(images: Tensor, labels: Tensor, may_mirror: Tensor) -> tuple[Tensor, Tensor]:
    """A mirrored tree would have other names, so only images without names are mirrored."""
    draw, size = Draw(images), images.shape[-1]
    x, y = pixel_offsets(size, images.device)
    zoom, stretch = draw.factor(1.25), draw.factor(1.1)
    mirror = 1 - 2.0 * (draw.chance(0.3) & may_mirror.view(-1, 1, 1, 1))
    x, y = rotate(x * zoom * stretch * mirror, y * zoom / stretch, draw.uniform(-0.35, 0.35))
    warp = draw.field(6, size, 2) * draw.uniform(0, 11) + draw.uniform(-40, 40, 2)
    grid = torch.stack([(x + warp[:, :1])[:, 0], (y + warp[:, 1:])[:, 0]], dim=-1) * (2 / size)
    level = images.mean(dim=(2, 3), keepdim=True)
    moved = grid_sample(images - level, grid, align_corners=False) + level
    return moved, grid_sample(labels.float(), grid, mode="nearest", align_corners=False)


def other_room(images: Tensor) -> Tensor:
    """The paper's gamma, tone curve, blur and multiplicative noise, with uneven contrast and other anatomy behind."""
    draw, size = Draw(images), images.shape[-1]
    images = images.clamp(min=1e-4) ** draw.factor(1.4)
    images = images + torch.sin(images * 2 * math.pi) * draw.uniform(-0.06, 0.06)
    level = images.mean(dim=(2, 3), keepdim=True)
    detail = (images - level) * draw.factor(1.35) * (draw.field(5, size) * draw.uniform(0, 0.3)).exp()
    behind = detail.roll(1, dims=0).transpose(2, 3)
    behind = interpolate(avg_pool2d(behind, 16), size=(size, size), mode="bilinear")
    detail = detail + behind * draw.uniform(-0.6, 0.6) * draw.chance(0.4)
    # A negative share sharpens, as many rooms do.
    blur = draw.uniform(-1.2, 1) * draw.chance(0.5)
    detail = detail + blur * (avg_pool2d(detail, 3, 1, 1) - detail)
    grain = torch.randn_like(detail)
    grain = torch.lerp(grain, 2.5 * avg_pool2d(grain, 3, 1, 1), draw.uniform(0, 1))
    return (detail + level) * (1 + grain * draw.uniform(0, 0.06) * draw.chance(0.85))
