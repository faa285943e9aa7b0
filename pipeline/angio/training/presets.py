"""The recipes that `cinenode train angio` knows, and the paper's five stages."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path

from safetensors.torch import load_file
from torch import nn

from pipeline.angio.preprocessing import Enhancement
from pipeline.angio.training.network import Compact, Published
from pipeline.errors import UserError
from pipeline.training.unets import Architecture


class Stage(StrEnum):
    BINARY = "1-binary"
    SEGMENTS = "2-segments"
    FREQUENCY = "3-class-frequency"
    CURRICULUM = "4-curriculum"
    VIEW = "5-view"


# Each stage's share of the time, and its peak learning rate.
PLAN = {
    Stage.BINARY: (0.12, 1e-3),
    Stage.SEGMENTS: (0.46, 1e-3),
    Stage.FREQUENCY: (0.12, 4e-4),
    Stage.CURRICULUM: (0.12, 3e-4),
    Stage.VIEW: (0.18, 2.5e-4),
}


@dataclass(frozen=True)
class Preset:
    # Each takes the file of ImageNet weights to start from, if any.
    networks: dict[str, Callable[[Path | None], nn.Module]]
    enhancement: Enhancement
    # The paper found that moving and turning the image did not help.
    moves: bool
    batch_size: int
    held_out_share: float


def _compact(architecture: Architecture, imagenet: Path | None) -> nn.Module:
    network = Compact(architecture)
    if imagenet:
        try:
            network.encoder.start_from(load_file(imagenet))
        except Exception as error:  # safetensors raises its own kind.
            raise UserError(f"{imagenet} does not hold ResNet-18 weights as safetensors: {error}") from error
    return network


PAPER_PAIRS = {
    "fpn-mit-b5": ("fpn", "mit_b5"),
    "pan-efficientnet-b5": ("pan", "efficientnet-b5"),
    "fpn-inception-v4": ("fpn", "inceptionv4"),
    "deeplabv3plus-efficientnet-b5": ("deeplabv3plus", "efficientnet-b5"),
    "pan-regnetx-080": ("pan", "timm-regnetx_080"),
    "unetplusplus-efficientnet-b5": ("unetplusplus", "efficientnet-b5"),
}


def _published(pair: tuple[str, str], _: Path | None) -> nn.Module:
    return Published(*pair, pretrained=True)


PRESETS = {
    "compact": Preset(
        {kind.value: partial(_compact, kind) for kind in Architecture},
        Enhancement.FLATTENED,
        moves=True,
        batch_size=16,
        held_out_share=0.1,
    ),
    "paper": Preset(
        {name: partial(_published, pair) for name, pair in PAPER_PAIRS.items()},
        Enhancement.CLAHE_GABOR,
        moves=False,
        batch_size=8,
        held_out_share=0.2,
    ),
}
