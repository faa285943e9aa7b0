"""The training loop's task: most crops are centred on the LV, and the rest teach the network to find it."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from scipy.ndimage import distance_transform_edt
from torch import Tensor, nn
from torch.nn.functional import smooth_l1_loss

from pipeline.cine.segmentation.preprocessing import with_neighbours
from pipeline.cine.training.augment import resample
from pipeline.imaging.square import Square
from pipeline.scar.crop import CONTEXT, CROP_PIXELS, MIDDLE_WEIGHTS, centres_of, crop_pixel_mm, standardise_on_heart
from pipeline.scar.labelled import LabelledStack
from pipeline.scar.tissue import Tissue
from pipeline.scar.training.looks import Slices, other_scan, paint_infarct
from pipeline.training.draw import Draw, pixel_offsets, rotate
from pipeline.training.losses import SMOOTHING, dice_loss_by_sample, dice_per_class, hybrid_loss
from pipeline.training.step import mixed_precision

CANVAS_PIXELS = 144
ANY_POSE_SHARE = 0.15
ALONE_SHARE, BLANK_SHARE = 0.15, 0.02
CINE_SHARE = 0.2
PAINTED_SHARE, PAINTED_CINE_SHARE = 0.12, 0.55
# Of the Dice of the cavity, the wall, the infarct and no-reflow.
DICE_WEIGHTS = (0.1, 0.4, 0.2, 0.05)
# The logits are multiplied by the first, so that the last two judge nearly the mask that would be drawn.
SHARPNESS, SLICE_DICE_WEIGHT, SHARE_WEIGHT = 2, 0.15, 0.8


class Infarcts:
    """Cines, with infarcts painted in, add other shapes of heart, and slices that hold none."""

    def __init__(
        self,
        training: list[LabelledStack],
        cines: list[LabelledStack],
        validation: list[LabelledStack],
        device: torch.device,
    ) -> None:
        self._canvases, self._neighbours = _held([*training, *cines], device)
        self._enhanced = sum(len(stack.images) for stack in training)
        self._validation = _held(validation, device) if validation else None
        self._middle = torch.from_numpy(MIDDLE_WEIGHTS).to(device)
        self._dice_weights = torch.tensor(DICE_WEIGHTS, device=device)

    def __len__(self) -> int:
        return self._enhanced

    def loss(self, model: nn.Module, samples: Tensor) -> Tensor:
        draw = Draw(samples)
        if len(self._canvases) > self._enhanced:
            cines = torch.randint_like(samples, self._enhanced, len(self._canvases))
            samples = cines.where(draw.chance(CINE_SHARE).flatten(), samples)
        shown = self._neighbours[samples]
        shown = shown.where(draw.chance(0.5)[:, 0, 0], shown.flip(1))
        shown = samples[:, None].where(draw.chance(ALONE_SHARE)[:, 0, 0], shown)
        slices = _seen(self._canvases[shown], *_pose(draw, shown.shape[1]))
        slices = Slices(*torch.stack(slices) * ~draw.chance(BLANK_SHARE))
        share = torch.where(samples < self._enhanced, PAINTED_SHARE, PAINTED_CINE_SHARE)
        slices = paint_infarct(slices, draw.uniform(0, 1) < share.view(-1, 1, 1, 1))
        return self._score(model, slices._replace(images=other_scan(slices)))[0]

    def validate(self, model: nn.Module) -> dict[str, float]:
        if self._validation is None:
            return {}
        canvases, shown = self._validation
        x, y = (axis.expand(*shown.shape, -1, -1) for axis in pixel_offsets(CROP_PIXELS, shown.device))
        loss, dice = self._score(model, _seen(canvases[shown], x, y))
        return {"validation_loss": loss.item(), "validation_dice": dice[1].item(), "scar_dice": dice[2].item()}

    def _score(self, model: nn.Module, slices: Slices) -> tuple[Tensor, Tensor]:
        images = standardise_on_heart(slices.images, self._middle)
        with mixed_precision(images.device):
            logits = model(images.contiguous(memory_format=torch.channels_last))
        logits = logits.float().contiguous()
        tissues = torch.stack([masks[:, CONTEXT] for masks in slices[1 : 1 + len(Tissue)]], dim=1)
        target = torch.cat([1 - tissues.sum(dim=1, keepdim=True), tissues], dim=1)
        dice = dice_per_class(_regions(logits.softmax(dim=1)), _regions(target))
        overlap = hybrid_loss(logits, target, alpha=1) + (1 - dice) @ self._dice_weights
        return overlap + _decision_loss(logits, target), dice


def _decision_loss(logits: Tensor, target: Tensor) -> Tensor:
    """Of the scar that would be drawn, slice by slice: a small one counts like a large one, and so does its share."""
    drawn = _regions((SHARPNESS * logits).softmax(dim=1))[:, 2]
    _, wall, infarct, _ = _regions(target).unbind(dim=1)
    share_error = (drawn - infarct).sum(dim=(1, 2)) / (wall.sum(dim=(1, 2)) + SMOOTHING)
    share_loss = smooth_l1_loss(share_error, torch.zeros_like(share_error), beta=0.1)
    return SLICE_DICE_WEIGHT * dice_loss_by_sample(drawn, infarct) + SHARE_WEIGHT * share_loss


def _regions(tissues: Tensor) -> Tensor:
    _, cavity, healthy, scar, no_reflow = tissues.unbind(dim=1)
    return torch.stack([cavity, healthy + scar + no_reflow, scar + no_reflow, no_reflow], dim=1)


def _held(stacks: list[LabelledStack], device: torch.device) -> tuple[Tensor, Tensor]:
    """Every slice's canvas, and the places of those that are shown with it."""
    starts = np.cumsum([0, *(len(stack.images) for stack in stacks)])
    shown = [with_neighbours(len(stack.images), CONTEXT) + start for stack, start in zip(stacks, starts, strict=False)]
    canvases = np.concatenate([_canvases(stack) for stack in stacks])
    return torch.from_numpy(canvases).to(device), torch.from_numpy(np.concatenate(shown)).to(device)


def _canvases(stack: LabelledStack) -> np.ndarray:
    """The planes of `Slices`, with each slice's LV in the middle."""
    hearts = stack.labels > 0
    size_mm = crop_pixel_mm(hearts, stack.pixel_mm)
    canvases = []
    for image, labels, (row, column) in zip(_wall_to_blood(stack), stack.labels, centres_of(hearts), strict=True):
        inside, outside = distance_transform_edt(labels != Tissue.CAVITY), distance_transform_edt(labels > 0)
        planes = (image, *(labels == tissue for tissue in Tissue), inside / (inside + outside + 1e-6))
        square = Square.sized((row, column), size_mm, stack.pixel_mm, CANVAS_PIXELS)
        canvases.append([square.cut(plane.astype(np.float32)) for plane in planes])
    return np.array(canvases, np.float16)


def _wall_to_blood(stack: LabelledStack) -> Iterator[np.ndarray]:
    """With healthy wall at 0 and blood at 1. Each slice may have been stored with a window of its own."""
    for image, labels in zip(stack.images, stack.labels, strict=True):
        wall, blood = (
            image[labels == tissue] if (labels == tissue).sum() > 10 else stack.images[stack.labels == tissue]
            for tissue in (Tissue.HEALTHY, Tissue.CAVITY)
        )
        yield (image - np.median(wall)) / max(np.median(blood) - np.median(wall), 1.5 * wall.std(), 1e-3)


def _seen(canvases: Tensor, x: Tensor, y: Tensor) -> Slices:
    """`canvases` are by sample, slice and plane, and the offsets by sample and slice."""
    planes = resample(canvases.flatten(0, 1).float(), x.flatten(0, 1)[:, None], y.flatten(0, 1)[:, None])
    return Slices(*planes.view(*canvases.shape[:2], *planes.shape[1:]).unbind(dim=2))


def _pose(draw: Draw, slices: int) -> tuple[Tensor, Tensor]:
    """Where each pixel looks. Each slice is a breath-hold of its own, so each is shifted on its own."""
    x, y = pixel_offsets(CROP_PIXELS, draw.device)
    lost = draw.chance(ANY_POSE_SHARE)
    scale, stretch = torch.where(lost, draw.uniform(0.8, 1.8), draw.factor(1.15)), draw.factor(1.1)
    x, y = rotate(x, y, draw.uniform(-math.pi, math.pi))
    x, y = rotate(x * scale * stretch * draw.sign(), y * scale / stretch, draw.uniform(-math.pi, math.pi))
    warp = draw.field(6, CROP_PIXELS, 2) * draw.uniform(0, 2.2) + draw.uniform(-1, 1, 2) * torch.where(lost, 24.0, 2.0)
    breath = draw.uniform(-1, 1, 2 * slices) * torch.where(lost, draw.uniform(0, 7), 1.2)
    return x + warp[:, :1] + breath[:, :slices], y + warp[:, 1:] + breath[:, slices:]
