"""The training loop's task: made-up mistakes for first clicks, and the network's own for later ones."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.cine.labelled.case import LabelledCase
from pipeline.cine.mending.crop import CLICK_HEIGHT, CONTEXT, CROP_PIXELS, PIXEL_MM
from pipeline.cine.segmentation.preprocessing import standardise, to_unit_range, with_neighbours
from pipeline.cine.training import augment
from pipeline.cine.training.mending.mistakes import NOTHING, Flaw, bulge, click_on_error, cut, mistakes
from pipeline.imaging.contours import Structure
from pipeline.imaging.square import Square
from pipeline.training.draw import Draw
from pipeline.training.losses import dice_loss_by_sample, partial_hybrid_loss
from pipeline.training.step import mixed_precision

CANVAS_PIXELS, CANVAS_MM = 152, 1.5
OTHER_SCANNER_SHARE = 0.6
WALL_CLICK_SHARE = 0.12
# Of each batch, the worst answers come back in the next with one more click.
FIRST_CLICKS, LATER_CLICKS, MOST_CLICKS = 12, 4, 4
VALIDATION_SAMPLES = 192


class Turn(NamedTuple):
    """A batch that is ready for the network. Masks and clicks have a channel for each structure."""

    images: Tensor
    drawn: Tensor
    clicks: Tensor
    wanted: Tensor
    is_lv: Tensor
    clicks_made: Tensor


class Hearts:
    def __init__(self, cases: list[LabelledCase], device: torch.device) -> None:
        images: list[np.ndarray] = []
        labels, shown, rows, weights = [], [], [], []
        for case in cases:
            start, slices = len(images), case.masks.shape[1]
            row, column = np.argwhere(case.masks.any(axis=(0, 1))).mean(axis=0)
            square = Square.sized((row, column), CANVAS_MM, case.cine.geometry.pixel_mm, CANVAS_PIXELS)
            for phase_images, phase_masks in zip(to_unit_range(case.cine.pixels), case.masks, strict=True):
                shown.append(with_neighbours(slices, CONTEXT) + len(images))
                images += [square.cut(image).astype(np.float16) for image in phase_images]
                labels += [square.cut_labels(mask) for mask in phase_masks]
            for *places, pool, flaw, weight in mistakes(case.masks):
                rows.append([*(place + start * (place != NOTHING) for place in places), pool == Structure.LV, flaw])
                weights.append(weight)
        # The last one is what NOTHING picks.
        labels.append(np.zeros_like(labels[0]))
        self.images, self._labels, self._shown, self._mistakes, self._ends = (
            torch.from_numpy(array).to(device)
            for array in (np.array(images), np.array(labels), np.concatenate(shown), np.array(rows), np.cumsum(weights))
        )

    def first_clicks(self, count: int) -> Turn:
        picks = torch.searchsorted(self._ends, torch.rand(count, device=self._ends.device) * self._ends[-1])
        image, drawn_from, wanted_from, lv, flaw = self._mistakes[picks].unbind(dim=1)
        draw, is_lv, flaw = Draw(picks), lv.view(-1, 1, 1, 1) > 0, flaw.view(-1, 1, 1, 1)
        x, y = augment.any_pose(draw, CROP_PIXELS, PIXEL_MM, off_centre_share=0)
        shift = draw.uniform(-25, 25, 2) * draw.chance(0.3)
        x, y = (x + shift[:, :1]) / CANVAS_MM, (y + shift[:, 1:]) / CANVAS_MM
        truth = augment.resample_labels(self._labels[image, None], x, y)
        images = self._images(draw, image, truth, x, y)
        wanted = augment.resample_labels(self._labels[wanted_from, None], x, y)[:, 1:]
        # Often exact, so that what was right is kept.
        wobble = draw.field(8, CROP_PIXELS, 2) * draw.uniform(0, 1.5) * draw.chance(0.5)
        drawn = augment.resample_labels(self._labels[drawn_from, None], x + wobble[:, :1], y + wobble[:, 1:])[:, 1:]

        own = _own(is_lv)
        region = (drawn * own).sum(dim=1, keepdim=True)
        kept, leak = cut(region), bulge(region, images[:, CONTEXT, None]) * (flaw == Flaw.BULGE)
        wanted = wanted * kept.where(flaw == Flaw.CUT_WANTED, 1)
        # The other ventricle is mostly right.
        other = truth[:, 1:].where(draw.chance(0.8), drawn) * ~own
        mended = (drawn * kept.where(flaw == Flaw.CUT, 1)).lerp(_pool(is_lv).float(), leak) * own
        drawn = ((other + mended * (1 - other.sum(dim=1, keepdim=True))) > 0.5).float()
        return _clicked(Turn(images, drawn, torch.zeros_like(drawn), wanted, is_lv, torch.zeros_like(picks)))

    def _images(self, draw: Draw, image: Tensor, truth: Tensor, x: Tensor, y: Tensor) -> Tensor:
        shown = self._shown[image]
        # Either end may come first, and a neighbour may be missing or from another breath-hold.
        shown = shown.where(draw.chance(0.5)[:, 0, 0], shown.flip(1))
        shown = shown.where(draw.chance(0.93, shown.shape[1])[:, :, 0, 0], image[:, None])
        images = augment.resample(self.images[shown].float(), x, y)
        changed = math.ceil(len(images) * OTHER_SCANNER_SHARE)
        return standardise(torch.cat([augment.other_scanner(images[:changed], truth[:changed]), images[changed:]]))


class Clicks:
    def __init__(self, training: list[LabelledCase], validation: list[LabelledCase], device: torch.device) -> None:
        self._hearts = Hearts(training, device)
        self._waiting = self._hearts.first_clicks(LATER_CLICKS)
        self._validation = Hearts(validation, device).first_clicks(VALIDATION_SAMPLES)

    def __len__(self) -> int:
        return len(self._hearts.images)

    def loss(self, model: nn.Module, samples: Tensor) -> Tensor:
        turn = Turn(*map(torch.cat, zip(self._hearts.first_clicks(FIRST_CLICKS), self._waiting, strict=True)))
        loss, answered = _answer(model, turn)
        worst = ((1 - _dice(answered)) * (turn.clicks_made < MOST_CLICKS)).topk(LATER_CLICKS).indices
        # In place, since a CUDA graph keeps the addresses.
        for held, fresh in zip(self._waiting, _clicked(Turn(*(each[worst] for each in answered))), strict=True):
            held.copy_(fresh)
        return loss

    def validate(self, model: nn.Module) -> dict[str, float]:
        loss, once = _answer(model, self._validation)
        twice = _answer(model, _clicked(once))[1]
        return {
            "validation_loss": loss.item(),
            "validation_dice": _dice(once).mean().item(),
            "dice_after_two_clicks": _dice(twice).mean().item(),
        }


def _own(is_lv: Tensor) -> Tensor:
    return torch.cat([~is_lv, is_lv, is_lv], dim=1)


def _pool(is_lv: Tensor) -> Tensor:
    return torch.cat([~is_lv, torch.zeros_like(is_lv), is_lv], dim=1)


def _clicked(turn: Turn) -> Turn:
    on_wall = turn.is_lv & Draw(turn.clicks_made).chance(WALL_CLICK_SHARE)
    structure = torch.cat([~turn.is_lv, on_wall, turn.is_lv & ~on_wall], dim=1)
    clicks = turn.clicks + click_on_error(turn.drawn, turn.wanted, structure)
    return turn._replace(clicks=clicks.clamp(-CLICK_HEIGHT, CLICK_HEIGHT), clicks_made=turn.clicks_made + 1)


def _answer(model: nn.Module, turn: Turn) -> tuple[Tensor, Turn]:
    """The loss, and the turn with the clicked ventricle as the network draws it."""
    with mixed_precision(turn.images.device):
        logits = model(torch.cat(turn[:3], dim=1).contiguous(memory_format=torch.channels_last))
    logits, own, pool = logits.float().contiguous(), _own(turn.is_lv), _pool(turn.is_lv)
    wanted, found = turn.wanted * own, logits.softmax(dim=1)[:, 1:]
    target = torch.cat([1 - wanted.sum(dim=1, keepdim=True), wanted], dim=1)
    loss = partial_hybrid_loss(logits, target, nn.functional.pad(own[:, :, 0, 0], (1, 0)), alpha=0.8)
    loss = loss + 0.4 * dice_loss_by_sample((found * pool).sum(dim=1), (wanted * pool).sum(dim=1))
    return loss, turn._replace(drawn=(found.detach() > 0.5).float().where(own, turn.drawn))


def _dice(turn: Turn) -> Tensor:
    drawn, wanted = ((planes > 0.5) & _pool(turn.is_lv) for planes in (turn.drawn, turn.wanted))
    over = (1, 2, 3)
    return (2 * (drawn & wanted).sum(over) + 20) / (drawn.sum(over) + wanted.sum(over) + 20)
