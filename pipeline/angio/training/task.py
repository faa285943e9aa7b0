"""What each of the five stages samples, and its loss."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, max_pool2d

from pipeline.angio.preprocessing import Enhancement, centred
from pipeline.angio.segments import STENOSIS, Territory, view_of
from pipeline.angio.training import augment
from pipeline.angio.training.examples import Example
from pipeline.angio.training.network import Logits
from pipeline.angio.training.presets import Stage
from pipeline.training.losses import binary_focal, focal, tversky
from pipeline.training.step import mixed_precision

# The paper's balance of the focal and the Tversky loss.
ALPHA = 0.5
VIEW_WEIGHT = 0.1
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
    """The training loop's task. It draws its own samples, by weight."""

    def __init__(self, training: Images, validation: Images, stage: Stage, moves: bool) -> None:
        self._training, self._validation, self._stage, self._moves = training, validation, stage, moves
        device = training.pixels.device
        self._f1 = torch.full((len(self),), 0.7, device=device)
        self._cumulative = torch.zeros(len(self), device=device)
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
        # The two tasks keep half of the samples each.
        lesions = self._training.shows_lesions.cpu().numpy()
        weights = weights / np.where(lesions, weights[lesions].sum(), weights[~lesions].sum()) / 2
        self._cumulative.copy_(torch.from_numpy(weights.cumsum()))

    def loss(self, model: nn.Module, samples: Tensor) -> Tensor:
        drawn = torch.searchsorted(self._cumulative, torch.rand(len(samples), device=samples.device))
        drawn = drawn.clamp(max=len(self) - 1)
        images, labels = self._training.pixels[drawn].float(), self._training.labels[drawn].float()
        if self._moves:
            images, labels = augment.other_angle(images, labels, self._training.shows_lesions[drawn])
        loss, _, f1 = self._judge(model, augment.other_room(images), labels, self._training, drawn)
        self._f1.scatter_(0, drawn, f1.detach())
        return loss

    def validate(self, model: nn.Module) -> dict[str, float]:
        held = self._validation
        batches = torch.arange(len(held.examples), device=held.pixels.device).split(VALIDATION_BATCH)
        judged = [self._judge(model, held.pixels[s].float(), held.labels[s].float(), held, s) for s in batches]
        losses, outline_f1, named_f1 = (
            torch.cat([part.view(-1) for part in parts]) for parts in zip(*judged, strict=True)
        )
        return {
            "validation_loss": losses.mean().item(),
            "validation_dice": outline_f1[~held.shows_lesions].mean().item(),
            "validation_named_dice": named_f1[~held.shows_lesions].mean().item(),
            "validation_stenosis_dice": outline_f1[held.shows_lesions].mean().item(),
        }

    def _judge(
        self, model: nn.Module, images: Tensor, labels: Tensor, source: Images, samples: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The loss, and for each image the F1 of its outlines, without and with their names."""
        logits = logits_of(model, images)
        lesions = source.shows_lesions[samples].float().view(-1, 1, 1, 1)
        arteries = 1 - lesions
        marked = avg_pool2d((labels > 0).float(), 2)
        names = (max_pool2d(labels, 2).long() % STENOSIS - 1).clamp(min=0)
        vessel, stenosis = logits.vessel.float(), logits.stenosis.float()
        loss = _binary_loss(vessel, marked, arteries) + _binary_loss(stenosis, marked, lesions)

        log_names = logits.names.float().log_softmax(dim=1)
        right_name = log_names.gather(1, names)
        if self._stage is not Stage.BINARY:
            predicted = log_names.exp() * (vessel.sigmoid() * arteries)
            target = torch.zeros_like(predicted).scatter_(1, names, marked * arteries)
            loss = loss + 1.5 * (
                ALPHA * focal(right_name, marked * arteries) + (1 - ALPHA) * tversky(predicted, target)
            )
        if self._stage is Stage.VIEW:
            wrong_view = nn.functional.cross_entropy(
                logits.view.float().flatten(1), source.views[samples], reduction="none"
            )
            loss = loss + VIEW_WEIGHT * (wrong_view * arteries.view(-1)).sum() / arteries.sum().clamp(min=1)

        with torch.no_grad():
            found = (vessel * arteries + stenosis * lesions > 0).float()
            total = (found + marked).sum((1, 2, 3)) + 1e-3
            named = torch.maximum((right_name.exp() > 0.5).float(), lesions)
            f1s = [2 * (found * marked * right).sum((1, 2, 3)) / total for right in (1, named)]
        return loss, f1s[0], f1s[1]


def _binary_loss(logits: Tensor, target: Tensor, counted: Tensor) -> Tensor:
    overlap = tversky(logits.sigmoid() * counted, target * counted)
    return ALPHA * binary_focal(logits, target, counted) + (1 - ALPHA) * overlap


def logits_of(model: nn.Module, images: Tensor) -> Logits:
    with mixed_precision(images.device):
        logits: Logits = model(centred(images).contiguous(memory_format=torch.channels_last))
    return logits
