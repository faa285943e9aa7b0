"""`cinenode train mending` and `cinenode evaluate mending`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from node.console import say, show_table
from node.exams import command_parts as parts
from node.exams.command_parts import evaluate, train


@train.command("mending")
def train_mending(
    data: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Holds training/, with labelled cines.")],
    out: parts.Out,
    minutes: parts.Minutes = 15,
    name: parts.Name = "local",
    credit: parts.Credit = "",
) -> None:
    """Train the network that mends a contour from a reader's clicks. The same command again resumes."""
    with parts.train_extra():
        from pipeline.cine.training.mending.bundle import train_bundle

    parts.check_name(name)
    with parts.training_progress() as report:
        bundle = train_bundle(data, out, name, credit, 60 * minutes, report)
    say(f"The bundle is in {bundle}. To measure it, give that folder to `cinenode evaluate mending` as --bundle.")


@evaluate.command("mending")
def evaluate_mending(
    data: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Holds testing/, with labelled cines.")],
    out: parts.Out,
    clicks: Annotated[int, typer.Option(min=0, metavar="N", help="The most that the reader spends on a case.")] = 4,
    bundle: parts.Bundle = None,
    cine_bundle: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Mend what this cine bundle draws, and not the shipped one.")
    ] = None,
    backend: parts.Backend = "auto",
    record: parts.Record = False,
) -> None:
    """Let a simulated reader click on each case's worst slices, and write the mended masks."""
    from node.exams.function.clicks import Mending
    from node.exams.function.simulated import SimulatedRoom
    from pipeline.cine.evaluation.mending import Trial, evaluate_mending
    from pipeline.inference.selection import Choice

    open_room = partial(SimulatedRoom, Mending.beside_studies(bundle, Choice(backend)))
    headline = evaluate_mending(Trial(data, out, clicks, bundle, cine_bundle, backend, record), open_room)
    show_table(["Figure", "Value"], headline.items())
    say(f"Each case's masks are in a folder of {out}, and its score is in {out / 'cases.csv'}.")
