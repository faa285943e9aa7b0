"""Labelled slices, held on the training device and served as augmented batches."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from pipeline.cine.labelled.case import LabelledCase
from pipeline.cine.segmentation.preprocessing import standardise, to_unit_range, with_neighbours
from pipeline.cine.training import augment
from pipeline.imaging.contours import Phase, Structure
from pipeline.imaging.window import Window
from pipeline.training.draw import Draw, pixel_offsets
from pipeline.training.losses import dice_loss_by_sample, dice_per_class, hybrid_loss, partial_hybrid_loss
from pipeline.training.step import mixed_precision

CROP_PIXELS = 160
CROP_PIXEL_MM = 1.25
PAPER_PIXELS = 192
CANVAS_PIXELS = 272
VALIDATION_BATCH = 16

# For each case, by phase and slice: how many times as often to show it.
Emphasis = Mapping[LabelledCase, NDArray[np.intp]]


class Slices(Protocol):
    # By sample and label: whether the readers drew it.
    drawn: Tensor

    def __len__(self) -> int: ...
    def batch(self, samples: Tensor) -> tuple[Tensor, Tensor]: ...


@dataclass(frozen=True)
class Variation:
    """Shares of the training samples. Every sample is turned, mirrored, resized and warped."""

    off_centre: float = 0.04
    # These keep their own grey values. The others are made to look like another scanner's.
    plain: float = 0.0
    # Of the ES slices whose wall is drawn, these have their cavity packed with trabeculae.
    packed: float = 0.0


class HeartCrops:
    """Crops at a fixed pixel size, of a slice and its two neighbours. Without `variation` they are as in service."""

    def __init__(
        self,
        cases: Sequence[LabelledCase],
        device: torch.device,
        variation: Variation | None,
        emphasis: Emphasis | None = None,
    ) -> None:
        self._variation = variation
        images: list[np.ndarray] = []
        drawn, packable = [], []
        labels, pixel_mm, neighbours, repeats = [], [], [], []
        for case in cases:
            # Slices keep their own pixel size where they can, so that a crop is interpolated only once.
            canvas_mm = max(*case.cine.geometry.pixel_mm, CROP_PIXEL_MM)
            rows, columns = np.nonzero(case.masks.any(axis=(0, 1)))
            centre = ((rows.min() + rows.max()) // 2 + 0.5, (columns.min() + columns.max()) // 2 + 0.5)
            window = Window.square(centre, case.cine.geometry.pixel_mm, canvas_mm, CANVAS_PIXELS)
            for phase, volume, masks in zip(Phase, to_unit_range(case.cine.pixels), case.masks, strict=True):
                neighbours.append(len(images) + with_neighbours(len(volume), context=2))
                images += [window.cut(image) for image in volume]
                labels += [cut_labels(window, mask) for mask in masks]
                pixel_mm += [canvas_mm] * len(volume)
                drawn.append(case.drawn[phase])
                packable.append(case.drawn[phase, :, Structure.MYOCARDIUM] & (phase is Phase.ES))
                usual = (_repeats(masks, phase) if variation else 1) * case.drawn[phase].any(axis=1)
                repeats.append(usual * emphasis[case][phase] if emphasis else usual)
        self._images = torch.from_numpy(np.stack(images)).to(device, torch.float16)
        self._labels = torch.from_numpy(np.stack(labels)).to(device)
        self._pixel_mm = torch.tensor(pixel_mm, device=device).view(-1, 1, 1, 1)
        self._packable = torch.from_numpy(np.concatenate(packable)).to(device).view(-1, 1, 1, 1)
        self._rows = torch.from_numpy(np.concatenate(neighbours).repeat(np.concatenate(repeats), axis=0)).to(device)
        self.drawn = torch.from_numpy(np.concatenate(drawn)).to(device)[self._rows[:, 2]]

    def __len__(self) -> int:
        return len(self._rows)

    def batch(self, samples: Tensor) -> tuple[Tensor, Tensor]:
        around = self._rows[samples]
        middle = around[:, 2]
        if (variation := self._variation) is None:
            x, y = (
                offset * CROP_PIXEL_MM / self._pixel_mm[middle] for offset in pixel_offsets(CROP_PIXELS, samples.device)
            )
            images = augment.resample(self._images[around[:, 1:4]].float(), x, y)
            return standardise(images), augment.resample_labels(self._labels[middle, None], x, y)
        draw = Draw(samples)
        pose = augment.any_pose(draw, CROP_PIXELS, CROP_PIXEL_MM, variation.off_centre)
        x, y = (axis / self._pixel_mm[middle] for axis in pose)
        target = augment.resample_labels(self._labels[middle, None], x, y)
        images = self._planes(_any_neighbours(draw, around), x, y, variation.packed)
        # A batch is in random order, so its first samples are a fair choice, and the rest cost nothing.
        changed = math.ceil(len(samples) * (1 - variation.plain))
        images[:changed] = augment.other_scanner(images[:changed], target[:changed])
        return standardise(images), target

    def _planes(self, shown: Tensor, x: Tensor, y: Tensor, packed_share: float) -> Tensor:
        count = math.ceil(len(shown) * packed_share)
        draw, first = Draw(shown), Draw(shown[:count])
        packed = first.chance(len(shown) * packed_share / max(count, 1)) & self._packable[shown[:count, 1]]
        core, opacity = first.uniform(0.35, 0.9), first.uniform(0.7, 1) * packed
        planes = []
        for channel, slices in enumerate(shown.T):
            # Each slice is a breath-hold of its own, so its neighbours may lie a little to one side.
            slip = draw.uniform(-4, 4, 2) * draw.chance(0 if channel == 1 else 0.2)
            across, down = x + slip[:, :1], y + slip[:, 1:]
            plane = augment.resample(self._images[slices, None].float(), across, down)
            if count:
                labels = augment.resample_labels(self._labels[slices[:count], None], across[:count], down[:count])
                plane[:count] = augment.packed_cavity(plane[:count], labels, core, opacity)
            planes.append(plane)
        return torch.cat(planes, dim=1)


def cut_labels(window: Window, mask: np.ndarray) -> np.ndarray:
    planes = [window.cut((mask == value).astype(np.float32)) for value in (0, *Structure)]
    labels: np.ndarray = np.argmax(planes, axis=0).astype(np.uint8)
    return labels


def _repeats(masks: np.ndarray, phase: Phase) -> np.ndarray:
    """Shows more often the slices on which readers and networks differ: at and beyond the heart's ends, and at ES."""
    filled = masks.any(axis=(1, 2))
    ends = np.flatnonzero(filled)[[0, -1]]
    repeats = np.where(filled, 1, 2)
    repeats[ends] = 2
    # The empty slices too, or a doubtful one would more often be drawn.
    return repeats + (phase is Phase.ES)


def _any_neighbours(draw: Draw, around: Tensor) -> Tensor:
    """Stacks run either way, may be twice as coarse, and may end at any slice."""
    sides = torch.where(draw.chance(0.1).view(-1, 1), around[:, ::4], around[:, 1::2])
    sides = torch.where(draw.chance(0.12, 2).view(-1, 2), around[:, 2:3], sides)
    sides = torch.where(draw.chance(0.5).view(-1, 1), sides.flip(1), sides)
    return torch.stack([sides[:, 0], around[:, 2], sides[:, 1]], dim=1)


class ResizedSlices:
    """Whole slices, resized and standardised one by one, as in the paper."""

    def __init__(self, cases: Sequence[LabelledCase], device: torch.device, augmented: bool) -> None:
        self._augmented = augmented
        size = (PAPER_PIXELS, PAPER_PIXELS)
        images = [cv2.resize(image, size) for case in cases for volume in case.cine.pixels for image in volume]
        labels = [
            cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
            for case in cases
            for volume in case.masks
            for mask in volume
        ]
        self._images = standardise(torch.from_numpy(np.stack(images)[:, None])).to(device)
        self._labels = torch.from_numpy(np.stack(labels)[:, None]).to(device)
        self.drawn = torch.from_numpy(np.concatenate([phase for case in cases for phase in case.drawn])).to(device)

    def __len__(self) -> int:
        return len(self._images)

    def batch(self, samples: Tensor) -> tuple[Tensor, Tensor]:
        if self._augmented:
            x, y = augment.paper_pose(Draw(samples), PAPER_PIXELS)
        else:
            x, y = (axis.expand(len(samples), -1, -1, -1) for axis in pixel_offsets(PAPER_PIXELS, samples.device))
        return augment.resample(self._images[samples], x, y), _hard(
            augment.resample_labels(self._labels[samples], x, y)
        )


def _hard(scores: Tensor) -> Tensor:
    return torch.zeros_like(scores, dtype=torch.float32).scatter_(1, scores.argmax(dim=1, keepdim=True), 1.0)


class Segmentation:
    """The training loop's task. It ignores what the readers did not draw, except in `anchor_share` of the loss."""

    def __init__(
        self,
        training: Slices,
        validation: Slices | None,
        alpha: float,
        anchor_share: float = 0,
        small_cavity_weight: float = 0,
    ) -> None:
        self._anchor_share, self._small_cavity_weight = anchor_share, small_cavity_weight
        self._training, self._validation, self._alpha = training, validation, alpha

    def __len__(self) -> int:
        return len(self._training)

    def loss(self, model: nn.Module, samples: Tensor) -> Tensor:
        images, target = self._training.batch(samples)
        logits = _logits(model, images)
        loss = partial_hybrid_loss(logits, target, self._training.drawn[samples], self._alpha)
        if self._anchor_share:
            loss = loss.lerp(hybrid_loss(logits, target, self._alpha), self._anchor_share)
        if self._small_cavity_weight:
            found = logits.float().softmax(dim=1)
            for cavity in (Structure.LV, Structure.RV):
                loss = loss + self._small_cavity_weight * dice_loss_by_sample(found[:, cavity], target[:, cavity])
        return loss

    def validate(self, model: nn.Module) -> dict[str, float]:
        if self._validation is None:
            return {}
        losses, dice = [], []
        for samples in torch.arange(len(self._validation)).to(next(model.parameters()).device).split(VALIDATION_BATCH):
            images, target = self._validation.batch(samples)
            logits = _logits(model, images)
            drawn = self._validation.drawn[samples]
            losses.append(partial_hybrid_loss(logits, target, drawn, self._alpha))
            overlap = dice_per_class(_hard(logits) * drawn[:, :, None, None], _hard(target))
            dice.append(overlap[1:].sum() / drawn.any(dim=0)[1:].sum().clamp(min=1))
        return {
            "validation_loss": torch.stack(losses).mean().item(),
            "validation_dice": torch.stack(dice).mean().item(),
        }


def _logits(model: nn.Module, images: Tensor) -> Tensor:
    with mixed_precision(images.device):
        logits: Tensor = model(images.contiguous(memory_format=torch.channels_last))
    return logits
