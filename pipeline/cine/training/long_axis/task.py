"""The training loop's task: most crops show the LV upright, and the rest teach the network to find it in any pose."""

import math

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from pipeline.cine.labelled.four_chamber import NOMINAL_PIXEL_MM, LabelledFrame
from pipeline.cine.long_axis.annulus import base_and_apex, outline_of
from pipeline.cine.long_axis.crop import CROP_PIXELS, LV_PIXELS, Crop
from pipeline.cine.segmentation.preprocessing import standardise
from pipeline.cine.training import augment
from pipeline.imaging.contours import Structure
from pipeline.training.draw import Draw, pixel_offsets, rotate
from pipeline.training.losses import dice_loss_by_sample, hybrid_loss
from pipeline.training.step import mixed_precision

# Frames are held upright on a canvas that is finer than the crop, and wide enough for any pose.
CANVAS_PIXELS, CANVAS_ZOOM = 256, 1.4
ANY_POSE_SHARE = 0.25
OTHER_SCANNER_SHARE = 0.5
HIDDEN_SIDE_SHARE = 0.24


class Cavities:
    def __init__(self, training: list[LabelledFrame], validation: list[LabelledFrame], device: torch.device) -> None:
        self._training = torch.from_numpy(np.stack([_canvas(frame) for frame in training])).to(device, torch.float16)
        self._validation = [torch.from_numpy(_canvas(frame)).to(device) for frame in validation]

    def __len__(self) -> int:
        return len(self._training)

    def loss(self, model: nn.Module, samples: Tensor) -> Tensor:
        draw = Draw(samples)
        x, y = _pose(draw)
        images, cavity = augment.resample(self._training[samples].float(), x * CANVAS_ZOOM, y * CANVAS_ZOOM).split(1, 1)
        images = _grey_values(draw, _hide_a_side(draw, images, x), cavity)
        return _score(model, images, cavity)[0]

    def validate(self, model: nn.Module) -> dict[str, float]:
        if not self._validation:
            return {}
        canvases = torch.stack(self._validation)
        x, y = (
            axis.expand(len(canvases), -1, -1, -1) * CANVAS_ZOOM for axis in pixel_offsets(CROP_PIXELS, canvases.device)
        )
        images, cavity = augment.resample(canvases, x, y).split(1, dim=1)
        loss, found = _score(model, images, cavity)
        dice = 1 - dice_loss_by_sample((found > 0.5).float(), (cavity[:, 0] > 0.5).float())
        return {"validation_loss": loss.item(), "validation_dice": dice.item()}


def _canvas(frame: LabelledFrame) -> np.ndarray:
    crop = Crop.upright(*base_and_apex((outline_of(frame.cavity) + 0.5) * NOMINAL_PIXEL_MM))
    to_crop = np.eye(3) / (CANVAS_ZOOM, CANVAS_ZOOM, 1)
    to_crop[:2, 2] = (CROP_PIXELS - 1) / 2 - (CANVAS_PIXELS - 1) / 2 / CANVAS_ZOOM
    to_image, flags = crop.matrix(NOMINAL_PIXEL_MM) @ to_crop, cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    planes = (frame.image, frame.cavity.astype(np.float32))
    canvas = np.stack([cv2.warpAffine(plane, to_image, (CANVAS_PIXELS,) * 2, flags=flags) for plane in planes])
    return np.asarray(canvas.clip(0, 1))


def _pose(draw: Draw) -> tuple[Tensor, Tensor]:
    """Where each pixel looks, in pixels of the upright crop. One crop serves a whole beat, so the LV's size varies."""
    x, y = pixel_offsets(CROP_PIXELS, draw.device)
    lost = draw.chance(ANY_POSE_SHARE)
    scale = LV_PIXELS / torch.where(lost, draw.uniform(30, 72), draw.uniform(48, 70))
    shift = draw.uniform(-1, 1, 2) * torch.where(lost, 20.0, 6.0)
    angle = draw.uniform(-1, 1) * torch.where(lost, math.pi, 0.25)
    x, y = rotate((x + shift[:, :1]) * scale, (y + shift[:, 1:]) * scale, angle)
    warp = draw.field(5, CROP_PIXELS, 2) * draw.uniform(0, 3) * draw.chance(0.6)
    # Four-chamber views are the narrowest, so the LV is widened more often than it is narrowed.
    x = x * draw.sign() * draw.uniform(0.78, 1.12) + y * draw.uniform(-0.12, 0.12)
    return x + warp[:, :1], y + warp[:, 1:]


def _hide_a_side(draw: Draw, images: Tensor, across: Tensor) -> Tensor:
    """A two-chamber view has no RV. Lung or liver lies beside the wall instead."""
    hidden = torch.sigmoid((across * draw.sign() - draw.uniform(20, 28)) / 1.5) * draw.chance(HIDDEN_SIDE_SHARE)
    tissue = images.mean(dim=(2, 3), keepdim=True) * draw.uniform(0.05, 1) * (0.3 * draw.field(12, CROP_PIXELS)).exp()
    return images.lerp(tissue, hidden)


def _grey_values(draw: Draw, images: Tensor, cavity: Tensor) -> Tensor:
    images = images.clamp(min=1e-5) ** draw.factor(1.3) * (draw.field(3, CROP_PIXELS) * draw.uniform(0, 0.2)).exp()
    # A batch is in random order, so its first samples are a fair choice.
    changed = math.ceil(len(images) * OTHER_SCANNER_SHARE)
    target = nn.functional.pad(cavity[:changed], (0, 0, 0, 0, Structure.LV.value, 0))
    return torch.cat([augment.other_scanner(images[:changed], target), images[changed:]])


def _score(model: nn.Module, images: Tensor, cavity: Tensor) -> tuple[Tensor, Tensor]:
    """The loss, and the probability of the cavity."""
    with mixed_precision(images.device):
        logits = model(standardise(images).contiguous(memory_format=torch.channels_last))
    found = logits.float().softmax(dim=1)[:, 1]
    cross_entropy = hybrid_loss(logits, torch.cat([1 - cavity, cavity], dim=1), alpha=1)
    return cross_entropy + 0.5 * dice_loss_by_sample(found, cavity[:, 0]), found
