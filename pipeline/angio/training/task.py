"""What each of the five stages samples, and its loss."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, cross_entropy

from pipeline.angio.preprocessing import SIDE, Enhancement, centred
from pipeline.angio.segments import STENOSIS, Territory, view_of
from pipeline.angio.training import augment
from pipeline.angio.training.examples import Example
from pipeline.angio.training.network import CELL, Logits
from pipeline.angio.training.presets import Member, Stage
from pipeline.training.losses import binary_focal, focal, tversky
from pipeline.training.step import mixed_precision

# The paper's balance of the focal and the Tversky loss.
ALPHA = 0.5
NAME_WEIGHT, VIEW_WEIGHT = 1.5, 0.1
VALIDATION_BATCH = 8


class Images:
    """Examples, held on the training device."""

    def __init__(self, examples: Sequence[Example], method: Enhancement, device: torch.device) -> None:
        self.examples = examples
        pixels = np.stack([example.enhanced(method).astype(np.float16) for example in examples])
        self.pixels = torch.from_numpy(pixels[:, None]).to(device)
        self.labels = torch.from_numpy(np.stack([example.labels for example in examples])[:, None]).to(device)
        self.shows_lesions = torch.tensor([example.shows_lesions for example in examples], device=device)
        views = [0 if each.shows_lesions else list(Territory).index(view_of(each.sizes)) for each in examples]
        self.views = torch.tensor(views, device=device)
        # Of what is labelled, as x and y from -1 to 1.
        middles = [np.argwhere(example.labels).mean(axis=0)[::-1] * 2 / SIDE - 1 for example in examples]
        self.middles = torch.tensor(np.array(middles), dtype=torch.float32, device=device)


def frequency_weights(examples: Sequence[Example]) -> np.ndarray:
    """By an image's rarest class. The paper's equation 2 takes its commonest, against the paper's own aim."""
    counts = Counter(label for example in examples for label in example.sizes)
    return np.array([max((counts.total() / counts[label]) ** 0.5 for label in example.sizes) for example in examples])


def curriculum_weights(examples: Sequence[Example], f1: np.ndarray, share_done: float) -> np.ndarray:
    """Starts with images whose segments are alike in size, and ends with those that the network gets wrong."""
    variability = np.array([np.std(list(e.sizes.values())) / np.mean(list(e.sizes.values())) for e in examples])
    ease = np.where(variability <= np.median(variability[variability > 0]) if variability.any() else True, 1, 0.25)
    return np.asarray((1 - share_done) * ease + share_done * 2 * (1.1 - f1))


class Arteries:
    """The training loop's task. It draws its own samples, by weight: those with names, then those with lesions."""

    def __init__(self, training: Images, validation: Images, stage: Stage, member: Member, moves: bool) -> None:
        self._training, self._validation, self._stage = training, validation, stage
        self._member, self._moves = member, moves
        device = training.pixels.device
        self._f1 = torch.full((len(self),), 0.6, device=device)
        self._cumulative = torch.zeros(2, len(self), device=device)
        self.advance(0)

    def __len__(self) -> int:
        return len(self._training.examples)

    def advance(self, share_done: float) -> None:
        examples = self._training.examples
        weights = np.ones(len(examples))
        if self._stage is Stage.FREQUENCY:
            weights = frequency_weights(examples)
        elif self._stage is Stage.CURRICULUM:
            weights = curriculum_weights(examples, self._f1.cpu().numpy(), share_done)
        lesions = self._training.shows_lesions.cpu().numpy()
        by_task = np.stack([weights * ~lesions, weights * lesions]).cumsum(axis=1)
        self._cumulative.copy_(torch.from_numpy(by_task / by_task[:, -1:]))

    def loss(self, model: nn.Module, samples: Tensor) -> Tensor:
        source, member = self._training, self._member
        named = round(len(samples) * (1 - member.lesion_share))
        chances = torch.rand(2, len(samples), device=samples.device)
        by_task = torch.searchsorted(self._cumulative, chances, right=True)
        drawn = torch.cat([by_task[0, :named], by_task[1, named:]])
        # The last stage sees whole images, as serving does.
        crop = member.side if self._stage is Stage.VIEW else member.crop
        may_mirror = source.shows_lesions[drawn] if self._moves else None
        grid = augment.window(source.middles[drawn], member.side, crop, may_mirror)
        images, marked, labels = augment.cut(source.pixels[drawn].float(), source.labels[drawn].float(), grid)
        logits = logits_of(model, augment.other_room(images))
        loss, _, f1 = self._judge(logits, marked, labels, source.views[drawn], named)
        self._f1.scatter_(0, drawn, f1)
        return loss

    def validate(self, model: nn.Module) -> dict[str, float]:
        held, side = self._validation, self._member.side
        losses, outline_f1, named_f1 = [], torch.zeros_like(held.middles[:, 0]), torch.zeros_like(held.middles[:, 0])
        for among in (~held.shows_lesions, held.shows_lesions):
            for batch in among.nonzero()[:, 0].split(VALIDATION_BATCH):
                grid = augment.window(held.middles[batch], side, side, None)
                images, marked, labels = augment.cut(held.pixels[batch].float(), held.labels[batch].float(), grid)
                named = int((~held.shows_lesions[batch]).sum())
                judged = self._judge(logits_of(model, images), marked, labels, held.views[batch], named)
                loss, outline_f1[batch], named_f1[batch] = judged
                losses.append(loss)
        return {
            "validation_loss": torch.stack(losses).mean().item(),
            "validation_dice": outline_f1[~held.shows_lesions].mean().item(),
            "validation_named_dice": named_f1[~held.shows_lesions].mean().item(),
            "validation_stenosis_dice": outline_f1[held.shows_lesions].mean().item(),
        }

    def _judge(
        self, logits: Logits, marked: Tensor, labels: Tensor, views: Tensor, named: int
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The loss, and for each image the F1 of its outlines, without and with their names."""
        vessel, stenosis = logits.vessel[:named].float(), logits.stenosis[named:].float()
        naming = _binary_loss(vessel, marked[:named])
        log_names = logits.names[:named].float().log_softmax(dim=1)
        shares = _shares_of_cells(labels[:named])
        if self._stage is not Stage.BINARY:
            predicted = log_names.exp() * avg_pool2d(vessel.sigmoid(), CELL)
            naming = naming + NAME_WEIGHT * (
                ALPHA * focal(log_names, shares) + (1 - ALPHA) * tversky(predicted, shares)
            )
        if self._stage is Stage.VIEW and named:
            naming = naming + VIEW_WEIGHT * cross_entropy(logits.view[:named].float().flatten(1), views[:named])
        share = self._member.lesion_share
        loss = (1 - share) * naming + share * _binary_loss(stenosis, marked[named:])

        with torch.no_grad():
            found = (torch.cat([vessel, stenosis]) > 0).float()
            f1 = 2 * (found * marked).sum((1, 2, 3)) / ((found + marked).sum((1, 2, 3)) + 1e-3)
            right = shares.gather(1, log_names.argmax(dim=1, keepdim=True)).sum((1, 2, 3))
            named_f1 = torch.cat([f1[:named] * right / (shares.sum((1, 2, 3)) + 1e-3), f1[named:]])
        return loss, f1, named_f1


def _shares_of_cells(labels: Tensor) -> Tensor:
    """How much of each cell each segment covers."""
    count, side = len(labels), labels.shape[-1] // CELL
    cells = labels.view(count, side, CELL, side, CELL).transpose(2, 3).reshape(count, side, side, CELL**2)
    shares = cells.new_zeros(count, side, side, STENOSIS).scatter_add_(3, cells.long(), torch.ones_like(cells))
    return (shares[..., 1:] / CELL**2).permute(0, 3, 1, 2)


def _binary_loss(logits: Tensor, target: Tensor) -> Tensor:
    # Images stand in for classes, so that a small lesion counts as much as a large one.
    overlap = tversky(logits.sigmoid().transpose(0, 1), target.transpose(0, 1))
    return ALPHA * binary_focal(logits, target) + (1 - ALPHA) * overlap


def logits_of(model: nn.Module, images: Tensor) -> Logits:
    with mixed_precision(images.device):
        logits: Logits = model(centred(images).contiguous(memory_format=torch.channels_last))
    return logits
