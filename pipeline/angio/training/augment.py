"""Random changes that stand in for other rooms, angles and doses. Each acts on a whole batch."""

import math

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, grid_sample, interpolate

from pipeline.training.draw import Draw, pixel_offsets, rotate


def window(middles: Tensor, side: int, crop: int, may_mirror: Tensor | None) -> Tensor:
    """A grid over `crop` of the image's `side` pixels, near `middles`.

    Given `may_mirror`, it is also turned, zoomed and bent. A mirrored tree would have other names.
    """
    draw, reach = Draw(middles), crop / side
    x, y = (offsets * 2 / side for offsets in pixel_offsets(crop, middles.device))
    shift = (middles[..., None, None] + draw.uniform(-0.6, 0.6, 2) * reach).clamp(reach - 1, 1 - reach)
    if may_mirror is not None:
        zoom, stretch = draw.factor(1.22), draw.factor(1.1)
        mirror = 1 - 2.0 * (draw.chance(0.3) & may_mirror.view(-1, 1, 1, 1))
        x, y = rotate(x * zoom * stretch * mirror, y * zoom / stretch, draw.uniform(-0.3, 0.3))
        shift = shift + draw.field(5, crop, 2) * draw.uniform(0, 0.04) + draw.uniform(-0.1, 0.1, 2)
    return torch.stack(torch.broadcast_tensors((x + shift[:, :1])[:, 0], (y + shift[:, 1:])[:, 0]), dim=-1)


def cut(images: Tensor, labels: Tensor, grid: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The pixels, the share of each that is labelled, and its label."""
    level = images.mean(dim=(2, 3), keepdim=True)
    pixels, marked = (grid_sample(each, grid, align_corners=False) for each in (images - level, labels.clamp(max=1)))
    return pixels + level, marked, grid_sample(labels, grid, mode="nearest", align_corners=False)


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
    blur = draw.uniform(-1, 0.8) * draw.chance(0.5)
    detail = detail + blur * (_blurred(detail) - detail)
    return (detail + level) * (1 + torch.randn_like(detail) * draw.uniform(0, 0.04) * draw.chance(0.6))


def _blurred(images: Tensor) -> Tensor:
    for axis in (2, 3):
        images = (images.roll(1, axis) + images.roll(-1, axis)) / 4 + images / 2
    return images
