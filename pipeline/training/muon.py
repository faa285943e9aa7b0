"""Muon (Jordan et al. 2024): each convolution steps along its momentum, made orthogonal."""

import torch
from torch import Tensor, nn

MOMENTUM = 0.92
# Each round applies a x + b x^3 + c x^5 to the singular values, which drives them towards 1.
A, B, C, ROUNDS = 3.4445, -4.775, 2.0315, 5


class Muon:
    """Keeps each kernel's length, which the batch normalisation after it ignores, so a step is an angle.

    The momentum forgets in a few dozen steps, so checkpoints leave it out.
    """

    def __init__(self, model: nn.Module, turn_per_rate: float) -> None:
        self._kernels = {
            name: weight
            for name, weight in model.named_parameters()
            if weight.requires_grad and weight.ndim == 4 and weight.shape[-1] > 1
        }
        self.momenta = {name: torch.zeros_like(kernel) for name, kernel in self._kernels.items()}
        self._turn_per_rate = turn_per_rate

    @torch.no_grad()
    def step(self, rate: Tensor) -> None:
        for name, kernel in self._kernels.items():
            if kernel.grad is None:
                continue
            ahead = kernel.grad.lerp(self.momenta[name].lerp_(kernel.grad, 1 - MOMENTUM), MOMENTUM).permute(0, 2, 3, 1)
            direction = orthogonal(ahead.flatten(1)).view(ahead.shape).permute(0, 3, 1, 2).float()
            length = kernel.norm()
            kernel.addcmul_(direction, -rate * self._turn_per_rate * length / (direction.norm() + 1e-12))
            kernel.mul_(length / kernel.norm())


def orthogonal(matrix: Tensor) -> Tensor:
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(ROUNDS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=B, alpha=C), matrix, beta=A)
    return matrix
