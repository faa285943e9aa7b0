"""`cinenode train scar` and `cinenode evaluate scar`."""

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
    Record,
    check_name,
    evaluate,
    train,
    train_extra,
    training_progress,
)

LAYOUT = "a folder for each patient, with slices such as 03.png and their labels, 03_gt.png."


@train.command("scar")
def train_scar(
    data: Annotated[Path, typer.Argument(exists=True, file_okay=False, help=f"PSIR. Holds training/, with {LAYOUT}")],
    out: Out,
    cines: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, metavar="DIR", help="Labelled cines, to paint infarcts into."),
    ] = None,
    minutes: Minutes = 35,
    name: Name = "local",
    credit: Credit = "",
) -> None:
    """Train the network that draws the wall and its scar on late enhancement. The same command again resumes."""
    with train_extra():
        from pipeline.scar.training.bundle import train_bundle

    check_name(name)
    with training_progress() as report:
        bundle = train_bundle(data, cines, out, name, credit, 60 * minutes, report)
    say(f"The bundle is in {bundle}. To measure it, give that folder to `cinenode evaluate scar` as --bundle.")


@evaluate.command("scar")
def evaluate_scar(
    data: Annotated[
        Path, typer.Argument(exists=True, file_okay=False, help=f"PSIR or magnitude. Holds testing/, with {LAYOUT}")
    ],
    out: Out,
    bundle: Bundle = None,
    backend: Backend = "auto",
    record: Record = False,
) -> None:
    """Write the scar network's mask for each slice, and score it against the true one."""
    from pipeline.scar.evaluation import evaluate_stacks

    show_table(["Figure", "Value"], evaluate_stacks(data, out, bundle, backend, record).items())
    say(f"The masks are in {out / 'masks'}, and each heart's score is in {out / 'hearts.csv'}.")
