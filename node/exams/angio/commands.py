"""`cinenode train` and `cinenode evaluate`, for angiography."""

from pathlib import Path
from typing import Annotated

import typer

from node.console import say, show_table
from node.exams.command_parts import (
    Backend,
    Bundle,
    Credit,
    Minutes,
    Name,
    Out,
    PresetName,
    Record,
    check_name,
    evaluate,
    train,
    train_extra,
    training_progress,
)

Arcade = Annotated[
    Path, typer.Argument(exists=True, file_okay=False, help="Holds syntax/ and stenosis/, as ARCADE does.")
]
Encoder = Annotated[
    Path | None,
    typer.Option(exists=True, dir_okay=False, metavar="FILE", help="ResNet-18's ImageNet weights, as safetensors."),
]


@train.command("angio")
def train_angio(
    data: Arcade,
    out: Out,
    preset: Annotated[
        PresetName, typer.Option(help="`paper` is its six networks, and needs a GPU.")
    ] = PresetName.compact,
    minutes: Minutes = 160,
    encoder: Encoder = None,
    name: Name = "local",
    credit: Credit = "",
    only: Annotated[
        str | None, typer.Option(metavar="NETWORK", help="Train this one and stop, so that each can have a core.")
    ] = None,
) -> None:
    """Train the angiography ensemble through its five stages. Run it again with the same --out to resume."""
    check_name(name)
    with train_extra(), training_progress() as report:
        from pipeline.angio.training.bundle import make_bundle
        from pipeline.angio.training.presets import PRESETS
        from pipeline.angio.training.stages import Run, train_networks

        run = Run(data, out, PRESETS[preset], 60 * minutes, encoder)
        split = train_networks(run, only, report)
        if split.copies:
            say(f"Left out, as copies of `val` images: {', '.join(split.copies)}")
        if only:
            say(f"{only} is trained. Once every network is, run this again without --only to make the bundle.")
            return
        bundle = make_bundle(run, split, name, credit, say)
    say(f'The bundle is in {bundle}. To serve it, set bundle = "{bundle.resolve()}" under [angio] in the config.')


@train.command("angio-enhancements")
def angio_enhancements(data: Arcade, out: Out, minutes: Minutes = 240, encoder: Encoder = None) -> None:
    """Compare CLAHE, Gabor filters and flattening with the plain image, by training on each."""
    with train_extra(), training_progress() as report:
        from pipeline.angio.training.presets import PRESETS
        from pipeline.angio.training.stages import Run, compare_enhancements

        table = compare_enhancements(Run(data, out, PRESETS["compact"], 60 * minutes, encoder), report)
    show_table(list(table[0]), (list(row.values()) for row in table))


@evaluate.command("angio")
def evaluate_angio(
    data: Arcade,
    out: Out,
    bundle: Bundle = None,
    backend: Backend = "auto",
    record: Record = False,
) -> None:
    """Write report.html, with the challenge's scores and the measured stenosis on `val`, and each stage's gain."""
    with train_extra():
        from pipeline.angio.evaluation.run import evaluate_bundle

    show_table(["Figure", "Value"], evaluate_bundle(data, out, bundle, backend, record, say).items())
    say(f"The report is {out / 'report.html'}.")
