"""U-Net (Ronneberger 2015), Residual U-Net and Attention U-Net (Oktay 2018), at any size."""

from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

import torch
from torch import Tensor, nn


class Architecture(StrEnum):
    PLAIN = "unet"
    RESIDUAL = "residual"
    ATTENTION = "attention"


@dataclass(frozen=True)
class Design:
    architecture: Architecture
    widths: tuple[int, ...]
    in_channels: int
    classes: int
    dropout: float = 0.0
    # Works at half the resolution and restores it in the last layer, for a quarter of the arithmetic.
    half_resolution: bool = False


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, design: Design, halve: bool = False) -> None:
        super().__init__()
        residual = design.architecture is Architecture.RESIDUAL
        # An even kernel keeps a halved image centred on the original.
        kernel, stride = (4, 2) if halve else (3, 1)
        self.body = nn.Sequential(
            nn.Conv2d(inputs, outputs, kernel, stride, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
            nn.Conv2d(outputs, outputs, 3, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
        )
        self.shortcut = nn.Conv2d(inputs, outputs, stride, stride) if residual else None
        self.dropout = nn.Dropout2d(design.dropout) if residual else nn.Dropout(design.dropout)

    def forward(self, features: Tensor) -> Tensor:
        result = self.body(features)
        if self.shortcut is not None:
            result = result + self.shortcut(features)
        dropped: Tensor = self.dropout(torch.relu(result))
        return dropped


class AttentionGate(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.from_skip = nn.Conv2d(width, width // 2, 1)
        self.from_gate = nn.Conv2d(width, width // 2, 1, bias=False)
        self.score = nn.Conv2d(width // 2, 1, 1)

    def forward(self, skip: Tensor, gate: Tensor) -> Tensor:
        return skip * torch.sigmoid(self.score(torch.relu(self.from_skip(skip) + self.from_gate(gate))))


class UpStage(nn.Module):
    def __init__(self, deep: int, width: int, design: Design) -> None:
        super().__init__()
        self.enlarge = nn.ConvTranspose2d(deep, width, 2, 2)
        self.gate = AttentionGate(width) if design.architecture is Architecture.ATTENTION else None
        self.block = Block(2 * width, width, design)

    def forward(self, features: Tensor, skip: Tensor) -> Tensor:
        features = self.enlarge(features)
        if self.gate is not None:
            skip = self.gate(skip, features)
        merged: Tensor = self.block(torch.cat([features, skip], dim=1))
        return merged


class UNet(nn.Module):
    def __init__(self, design: Design) -> None:
        super().__init__()
        first, steps = design.widths[0], list(pairwise(design.widths))
        self.stem = Block(design.in_channels, first, design, halve=design.half_resolution)
        self.down = nn.ModuleList(Block(width, deep, design) for width, deep in steps)
        self.up = nn.ModuleList(UpStage(deep, width, design) for width, deep in reversed(steps))
        self.head = (
            nn.Sequential(nn.Conv2d(first, 4 * design.classes, 3, padding=1), nn.PixelShuffle(2))
            if design.half_resolution
            else nn.Conv2d(first, design.classes, 1)
        )

    def forward(self, images: Tensor) -> Tensor:
        features = self.stem(images)
        skips = []
        for block in self.down:
            skips.append(features)
            features = block(nn.functional.max_pool2d(features, 2))
        for stage in self.up:
            features = stage(features, skips.pop())
        logits: Tensor = self.head(features)
        return logits
