"""What augmentations are built from."""

import math

import torch
from torch import Tensor
from torch.nn.functional import interpolate


class Draw:
    """Random numbers, one for each sample of a batch, shaped to broadcast over its images."""

    def __init__(self, batch: Tensor) -> None:
        self.size, self.device = len(batch), batch.device

    def uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        return low + (high - low) * torch.rand(self.size, channels, 1, 1, device=self.device)

    def factor(self, largest: float, channels: int = 1) -> Tensor:
        return self.uniform(-math.log(largest), math.log(largest), channels).exp()

    def chance(self, probability: float, channels: int = 1) -> Tensor:
        return self.uniform(0, 1, channels) < probability

    def sign(self) -> Tensor:
        return self.chance(0.5) * 2.0 - 1

    def field(self, knots: int, size: int, channels: int = 1) -> Tensor:
        """A smooth random surface, of about unit spread."""
        coarse = torch.randn(self.size, channels, knots, knots, device=self.device)
        return interpolate(coarse, size=(size, size), mode="bilinear", align_corners=True)


def pixel_offsets(size: int, device: torch.device) -> tuple[Tensor, Tensor]:
    offsets = torch.arange(size, device=device) - (size - 1) / 2
    return offsets.view(1, 1, 1, size), offsets.view(1, 1, size, 1)


def rotate(x: Tensor, y: Tensor, angle: Tensor) -> tuple[Tensor, Tensor]:
    return x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos()
