"""The recipes that `cinenode train angio` knows, and the paper's five stages."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path

from safetensors.torch import load_file
from torch import nn

from pipeline.angio.manifest import Look
from pipeline.angio.preprocessing import SIDE, Enhancement
from pipeline.angio.training.network import Compact, Published
from pipeline.errors import UserError
from pipeline.training.loop import Schedule


class Stage(StrEnum):
    BINARY = "1-binary"
    SEGMENTS = "2-segments"
    FREQUENCY = "3-class-frequency"
    CURRICULUM = "4-curriculum"
    VIEW = "5-view"


# Each stage's share of the time. The learning rate falls in one line through all of them.
PLAN = {Stage.BINARY: 0.04, Stage.SEGMENTS: 0.52, Stage.FREQUENCY: 0.1, Stage.CURRICULUM: 0.1, Stage.VIEW: 0.24}


@dataclass(frozen=True)
class Member:
    # Takes the file of ImageNet weights to start from, if any.
    build: Callable[[Path | None], nn.Module]
    # The image is scaled to `side` pixels, of which training sees `crop` at a time.
    side: int
    crop: int
    # The share of each batch that has lesions labelled, and not names.
    lesion_share: float


@dataclass(frozen=True)
class Preset:
    members: dict[str, Member]
    enhancement: Enhancement
    # The paper found that moving and turning the image did not help.
    moves: bool
    held_out_share: float
    schedule: Schedule
    looks: tuple[Look, ...] = (Look(),)
    # Only plain convolutions can be rounded to 8 bits.
    in_8_bits: bool = False


def _compact(imagenet: Path | None) -> nn.Module:
    network = Compact()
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
    # Names need the whole tree and many epochs, and lesions need detail. Each member leans to one task.
    "compact": Preset(
        {"tree": Member(_compact, 256, 256, 0.25), "detail": Member(_compact, 384, 256, 0.625)},
        Enhancement.FLATTENED,
        moves=True,
        held_out_share=0.1,
        schedule=Schedule(1.5e-3, weight_decay=0.02, batch_size=8, curve_points=4, turn=0.007),
        looks=(
            Look(),
            Look(zoom=1.15, degrees=7),
            Look(zoom=1.08, degrees=-8),
            Look(zoom=0.9, degrees=3),
            Look(zoom=1.05, mirrored=True),
        ),
        in_8_bits=True,
    ),
    "paper": Preset(
        {name: Member(partial(_published, pair), SIDE, SIDE, 0.5) for name, pair in PAPER_PAIRS.items()},
        Enhancement.CLAHE_GABOR,
        moves=False,
        held_out_share=0.2,
        schedule=Schedule(3e-4, weight_decay=0.05, batch_size=8, curve_points=12),
    ),
}
