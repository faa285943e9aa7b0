"""Segmentation losses. Targets are probabilities, shaped like the logits."""

from torch import Tensor


def hybrid_loss(logits: Tensor, target: Tensor, alpha: float) -> Tensor:
    """alpha x cross-entropy + (1 - alpha) x Dice loss, with Dice pooled over the batch."""
    log_probability = logits.float().log_softmax(dim=1)
    cross_entropy = -(target * log_probability).sum(dim=1).mean()
    # The background is left out of the sum but not of the divisor, as in the paper's equation 5.
    dice_loss = (1 - dice_per_class(log_probability.exp(), target)[1:]).sum() / target.shape[1]
    return alpha * cross_entropy + (1 - alpha) * dice_loss


def dice_per_class(predicted: Tensor, target: Tensor) -> Tensor:
    over = (0, 2, 3)
    return 2 * (predicted * target).sum(over) / ((predicted + target).sum(over) + 1e-8)
