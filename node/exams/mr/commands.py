"""`cinenode train` and `cinenode evaluate`, for cine."""

from pathlib import Path
from typing import Annotated

import typer

from node.console import read_settings, say, show_table
from node.exams.command_parts import (
    LABELS_HELP,
    Backend,
    Bundle,
    Credit,
    Labels,
    Minutes,
    Name,
    Out,
    PresetName,
    Record,
    check_name,
    evaluate,
    order_of,
    train,
    train_extra,
    training_progress,
)
from pipeline.errors import UserError

Data = Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Labelled cases, a folder for each.")]
Frames = Annotated[
    Path, typer.Argument(exists=True, file_okay=False, help="Four-chamber frames, in images/ and masks/.")
]


@train.command("cine")
def train_cine(
    data: Annotated[
        list[Path], typer.Argument(exists=True, file_okay=False, help="Labelled cases: a folder for each hospital.")
    ],
    out: Out,
    preset: Annotated[
        PresetName, typer.Option(help="`paper` is the paper's exact recipe, and needs a GPU.")
    ] = PresetName.compact,
    minutes: Minutes = 240,
    name: Name = "local",
    credit: Credit = "",
    start_from: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Train this bundle further, instead of starting from nothing.")
    ] = None,
    keep_edv: Annotated[
        bool, typer.Option("--keep-edv", help="With --start-from: learn the new cases' EFs, and not their LV's size.")
    ] = False,
    labels: Annotated[
        list[str] | None, typer.Option(metavar="ORDER", help=f"{LABELS_HELP} Give it once, or once for each folder.")
    ] = None,
) -> None:
    """Train the networks, and fit the limits, margins and classifier. The same command again resumes."""
    with train_extra():
        from pipeline.cine.training.bundle import train_bundle
        from pipeline.cine.training.further import train_further
        from pipeline.cine.training.parts import Run
        from pipeline.cine.training.presets import PRESETS

    check_name(name)
    if keep_edv and not start_from:
        raise UserError("--keep-edv keeps the volumes of a bundle, so name one with --start-from.")
    run = Run(data, out, name, 60 * minutes, credit, [*map(order_of, labels or ())] or [order_of(None)])
    with training_progress() as report:
        if start_from:
            bundle = train_further(run, start_from, report, say, keep_edv)
        else:
            bundle = train_bundle(run, PRESETS[preset], report, say)
    say(f'The bundle is in {bundle}. To serve it, set bundle = "{bundle.resolve()}" under [cine] in the config.')


@train.command("long-axis")
def train_long_axis(data: Frames, out: Out, minutes: Minutes = 30, name: Name = "local", credit: Credit = "") -> None:
    """Train the network that finds the LV in long-axis views. The same command again resumes."""
    with train_extra():
        from pipeline.cine.training.long_axis.bundle import train_bundle

    check_name(name)
    with training_progress() as report:
        bundle = train_bundle(data, out, name, credit, 60 * minutes, report)
    say(f'The bundle is in {bundle}. To serve it, set long_axis_bundle = "{bundle.resolve()}" under [cine].')


@train.command("loss-ablation")
def loss_ablation(
    data: Data,
    out: Out,
    full_size: Annotated[
        bool, typer.Option("--full-size", help="The paper's U-Net and schedule. Needs a GPU.")
    ] = False,
    epochs: Annotated[int | None, typer.Option(min=12, help="For each loss: 50 at full size, and else 20.")] = None,
    labels: Labels = None,
) -> None:
    """Compare the paper's seven losses, by Dice and by its two measures of stability."""
    with train_extra():
        from pipeline.cine.training.ablation import run_ablation

    with training_progress() as report:
        table = run_ablation(data, out, full_size, epochs, report, order_of(labels))
    show_table(list(table[0]), (list(row.values()) for row in table))


@evaluate.command("cine")
def evaluate_cine(
    data: Annotated[
        Path,
        typer.Argument(exists=True, file_okay=False, help="Holds testing/ and, for the classifier study, training/."),
    ],
    out: Out,
    bundle: Bundle = None,
    backend: Backend = "auto",
    repeats: Annotated[
        int, typer.Option(min=0, help="Repetitions of the nested 5-fold cross-validation; 0 skips that study.")
    ] = 5,
    search_iterations: Annotated[
        int, typer.Option(min=1, help="Settings tried in each inner search. The paper's is 50.")
    ] = 50,
    record: Record = False,
    labels: Labels = None,
) -> None:
    """Write report.html, with the cine paper's tables and plots beside its own figures."""
    with train_extra():
        from pipeline.cine.evaluation.run import Study, evaluate_bundle

    study = Study(data, out, bundle, backend, repeats, search_iterations, record, order_of(labels))
    headline = evaluate_bundle(study, say)
    show_table(["Figure", "Value"], headline.items())
    say(f"The report is {out / 'report.html'}.")


@evaluate.command("long-axis")
def evaluate_long_axis(data: Frames, out: Out, bundle: Bundle = None, backend: Backend = "auto") -> None:
    """Write the long-axis network's mask for each frame, and score it against the true one."""
    from pipeline.cine.evaluation.long_axis import evaluate_frames

    table = evaluate_frames(data, out, bundle, backend)
    show_table(list(table[0]), (list(row.values()) for row in table))
    say(f"The masks are in {out / 'masks'}, and each frame's score is in {out / 'frames.csv'}.")


@evaluate.command("qc")
def evaluate_qc(
    data: Data,
    out: Out,
    bundle: Bundle = None,
    backend: Backend = "auto",
    cases: Annotated[int | None, typer.Option(min=1, help="Spoil only this many cases.")] = None,
    labels: Labels = None,
) -> None:
    """Degrade cases on purpose, and count the wrong LVEFs that quality control catches."""
    with train_extra():
        from pipeline.cine.evaluation.degraded import evaluate_degraded

    table = evaluate_degraded(data, out, bundle, backend, cases, say, order_of(labels))
    show_table(list(table[0]), (list(row.values()) for row in table))


@evaluate.command("reasoning")
def evaluate_reasoning(
    data: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Holds training/ and testing/.")],
    out: Out,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Use this config's bundle, protocol and LLM.")
    ] = None,
    llm_cases: Annotated[int | None, typer.Option(min=2, help="Put only this many cases to the LLM.")] = None,
    labels: Labels = None,
) -> None:
    """Write report.html, with the glass-box paper's tables for the protocol and for any configured LLM."""
    with train_extra():
        from config.settings import Settings
        from node.exams.function.part import Function
        from pipeline.cine.evaluation.reasoning import evaluate_reasoning

    settings = read_settings(config) if config else Settings(data_dir=out)
    cine = Function(settings, settings.cine.bundle)
    headline = evaluate_reasoning(data, out, cine.models, cine.site, cine.agent, llm_cases, say, order_of(labels))
    show_table(["Figure", "Value"], headline.items())
    say(f"The report is {out / 'report.html'}.")
