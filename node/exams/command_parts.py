"""What the `train` and `evaluate` commands of every analysis share."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from node.console import progress_bar, say
from pipeline.errors import UserError

if TYPE_CHECKING:
    from pipeline.imaging.label_order import LabelOrder

train = typer.Typer(help="Rebuild the models from labelled cases. Needs the `train` extra.", no_args_is_help=True)
evaluate = typer.Typer(help="Measure the models on labelled cases. Needs the `train` extra.", no_args_is_help=True)

PresetName = StrEnum("PresetName", ["compact", "paper"])
Out = Annotated[Path, typer.Option(metavar="DIR", help="Where the results go.")]
Minutes = Annotated[float, typer.Option(min=0.001, help="The time budget for all the networks together.")]
Bundle = Annotated[Path | None, typer.Option(metavar="DIR", help="A bundle other than the shipped one.")]
Name = Annotated[str, typer.Option(help="The bundle's name, which every report prints.")]
Credit = Annotated[str, typer.Option(help="Whose data it is, and on what terms.")]
Record = Annotated[bool, typer.Option("--record", help="Write the headline figures into the bundle's manifest.")]
Backend = Annotated[str, typer.Option(help="auto, tensorrt, cuda, openvino, openvino-float or pytorch.")]
LABELS_HELP = "What the labels 1, 2 and 3 are, if not rv,myo,lv. M&Ms and UK Biobank have lv,myo,rv."
Labels = Annotated[str | None, typer.Option(metavar="ORDER", help=LABELS_HELP)]


def order_of(labels: str | None) -> "LabelOrder":
    from pipeline.imaging.label_order import OUR_ORDER, LabelOrder

    return OUR_ORDER if labels is None else LabelOrder.parse(labels)


def check_name(name: str) -> None:
    if not re.fullmatch(r"[\w.-]{1,32}", name, re.ASCII):
        raise UserError("A bundle's name has up to 32 ASCII letters, digits and the marks . - _")


@contextmanager
def train_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        extra = "paper" if error.name == "segmentation_models_pytorch" else "train"
        raise UserError(f'This needs {error.name}. In the checkout, run: pip install ".[{extra}]"') from error


@contextmanager
def training_progress() -> Iterator[Callable[[str, float, dict[str, float]], None]]:
    with progress_bar() as progress:
        task = progress.add_task("Reading the cases", total=1)

        def report(network: str, share: float, point: dict[str, float]) -> None:
            dice = f", validation Dice {point['validation_dice']:.3f}" if "validation_dice" in point else ""
            line = f"{network}: epoch {point['epoch']:.1f}, loss {point['training_loss']:.3f}{dice}"
            progress.update(task, description=line, completed=share)
            if progress.disable:
                say(f"{share:4.0%} {line}")

        yield report
