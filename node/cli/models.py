"""train and evaluate."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from node.cli.common import progress_bar, read_settings, say, show_table
from pipeline.errors import UserError

train = typer.Typer(help="Rebuild the models from labelled cases. Needs the `train` extra.", no_args_is_help=True)
evaluate = typer.Typer(help="Measure the models on labelled cases. Needs the `train` extra.", no_args_is_help=True)

PresetName = StrEnum("PresetName", ["compact", "paper"])
Data = Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Labelled cases in ACDC's layout.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Where the results go.")]
Minutes = Annotated[float, typer.Option(min=0.001, help="The time budget for all the networks together.")]
Bundle = Annotated[Path | None, typer.Option(metavar="DIR", help="A bundle other than the shipped one.")]
Name = Annotated[str, typer.Option(help="The bundle's name, which every report prints.")]
Credit = Annotated[str, typer.Option(help="Whose data it is, and on what terms.")]
Record = Annotated[bool, typer.Option("--record", help="Write the headline figures into the bundle's manifest.")]
Arcade = Annotated[
    Path, typer.Argument(exists=True, file_okay=False, help="Holds syntax/ and stenosis/, as ARCADE does.")
]
Encoder = Annotated[
    Path | None,
    typer.Option(exists=True, dir_okay=False, metavar="FILE", help="ResNet-18's ImageNet weights, as safetensors."),
]
Backend = Annotated[str, typer.Option(help="auto, tensorrt, cuda, openvino or pytorch.")]


def _check_name(name: str) -> None:
    if not re.fullmatch(r"[\w.-]{1,32}", name, re.ASCII):
        raise UserError("A bundle's name has up to 32 ASCII letters, digits and the marks . - _")


@contextmanager
def _train_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        extra = "paper" if error.name == "segmentation_models_pytorch" else "train"
        raise UserError(f'This needs {error.name}. In the checkout, run: pip install ".[{extra}]"') from error


@contextmanager
def _training_progress() -> Iterator[Callable[[str, float, dict[str, float]], None]]:
    with progress_bar() as progress:
        task = progress.add_task("Reading the cases", total=1)

        def report(network: str, share: float, point: dict[str, float]) -> None:
            dice = f", validation Dice {point['validation_dice']:.3f}" if "validation_dice" in point else ""
            line = f"{network}: epoch {point['epoch']:.1f}, loss {point['training_loss']:.3f}{dice}"
            progress.update(task, description=line, completed=share)
            if progress.disable:
                say(f"{share:4.0%} {line}")

        yield report


@train.command("cine")
def train_cine(
    data: Data,
    out: Out,
    preset: Annotated[
        PresetName, typer.Option(help="`paper` is the paper's exact recipe, and needs a GPU.")
    ] = PresetName.compact,
    minutes: Minutes = 240,
    name: Name = "local",
    credit: Credit = "",
) -> None:
    """Train the networks, the QC limits and the classifier. Run it again with the same --out to resume."""
    with _train_extra():
        from pipeline.cine.training.bundle import Run, train_bundle
        from pipeline.cine.training.presets import PRESETS

    _check_name(name)
    with _training_progress() as report:
        bundle = train_bundle(Run(data, out, PRESETS[preset], name, 60 * minutes, credit), report, say)
    say(f'The bundle is in {bundle}. To serve it, set bundle = "{bundle.resolve()}" under [cine] in the config.')


@train.command("loss-ablation")
def loss_ablation(
    data: Data,
    out: Out,
    full_size: Annotated[
        bool, typer.Option("--full-size", help="The paper's U-Net and schedule. Needs a GPU.")
    ] = False,
    epochs: Annotated[int | None, typer.Option(min=12, help="For each loss: 50 at full size, and else 20.")] = None,
) -> None:
    """Compare the paper's seven losses, by Dice and by its two measures of stability."""
    with _train_extra():
        from pipeline.cine.training.ablation import run_ablation

    with _training_progress() as report:
        table = run_ablation(data, out, full_size, epochs, report)
    show_table(list(table[0]), (list(row.values()) for row in table))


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
    _check_name(name)
    with _train_extra(), _training_progress() as report:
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
    with _train_extra(), _training_progress() as report:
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
    """Write report.html, with the challenge's scores on the `val` images, and each stage's gain."""
    with _train_extra():
        from pipeline.angio.evaluation.run import evaluate_bundle

    show_table(["Figure", "Value"], evaluate_bundle(data, out, bundle, backend, record, say).items())
    say(f"The report is {out / 'report.html'}.")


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
) -> None:
    """Write report.html, with the cine paper's tables and plots beside its own figures."""
    with _train_extra():
        from pipeline.cine.evaluation.run import Study, evaluate_bundle

    headline = evaluate_bundle(Study(data, out, bundle, backend, repeats, search_iterations, record), say)
    show_table(["Figure", "Value"], headline.items())
    say(f"The report is {out / 'report.html'}.")


@evaluate.command("qc")
def evaluate_qc(data: Data, out: Out, bundle: Bundle = None, backend: Backend = "auto") -> None:
    """Degrade cases on purpose, and count the wrong LVEFs that quality control catches."""
    with _train_extra():
        from pipeline.cine.evaluation.degraded import evaluate_degraded

    table = evaluate_degraded(data, out, bundle, backend, say)
    show_table(list(table[0]), (list(row.values()) for row in table))


@evaluate.command("reasoning")
def evaluate_reasoning(
    data: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Holds training/ and testing/.")],
    out: Out,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Use this config's bundle, protocol and LLM.")
    ] = None,
    llm_cases: Annotated[int | None, typer.Option(min=2, help="Put only this many cases to the LLM.")] = None,
) -> None:
    """Write report.html, with the glass-box paper's tables for the protocol and for any configured LLM."""
    with _train_extra():
        from config.settings import Settings
        from node.cine import CinePipeline
        from pipeline.cine.evaluation.reasoning import evaluate_reasoning

    pipeline = CinePipeline(read_settings(config) if config else Settings(data_dir=out))
    headline = evaluate_reasoning(data, out, pipeline.models, pipeline.site, pipeline.agent, llm_cases, say)
    show_table(["Figure", "Value"], headline.items())
    say(f"The report is {out / 'report.html'}.")
