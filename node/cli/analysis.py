"""analyze and demo."""

import os
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from node.console import complain, progress_bar, read_settings, say, show_table
from node.exams.command_parts import Labels, order_of
from node.loading import loading_for_good
from pipeline.about import NOTICE
from pipeline.catalogue import MARGINS_EXPLAINED
from pipeline.errors import UserError

if TYPE_CHECKING:
    from node.batch.run import Case
    from node.exams.abilities import Readiness


def analyze(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            help="Each is one case: DICOM, an ACDC folder, a 4D NIfTI file, or an angiogram as PNG or JPEG."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets a folder for each case, summary.csv and index.html.")],
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Use this config's models, ranges, protocol and LLM.")
    ] = None,
    bundle: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A cine bundle other than the shipped one.")
    ] = None,
    contours: Annotated[
        Path | None,
        typer.Option(
            metavar="DRAWN",
            help="Measure DRAWN/NAME/mask_ed.nii.gz and mask_es.nii.gz instead of segmenting. It may be an --out.",
        ),
    ] = None,
    labels: Labels = None,
    subjects: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.csv", help="A table with case, and any of sex, age, height, weight and haematocrit."
        ),
    ] = None,
    backend: Annotated[
        str | None, typer.Option(help="auto, tensorrt, cuda, openvino, openvino-float or pytorch.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Cases to work on at once. Without it, one for each core.")
    ] = None,
    pictures: Annotated[bool, typer.Option(help="Draw the report's pages, its loop and its PDF.")] = True,
    resume: Annotated[
        bool, typer.Option("--resume", help="Keep the cases that an earlier run into DIR finished.")
    ] = False,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to segment on.")] = None,
) -> None:
    """Measure cases from files. Needs no config and no network."""
    # Our matrices are small, and a process with a pool of threads cannot fork its workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with loading_for_good():
        from config.settings import AnalysisSettings, Settings
        from node.batch.record import PAGE_FILE, SUMMARY_FILE
        from node.batch.run import Options, analyze_all
        from node.batch.subjects import Subjects
        from pipeline.inference.selection import default_engine_cache

    if labels is not None and contours is None:
        raise UserError("--labels says how the masks of --contours are numbered, and no --contours was given.")
    settings = (
        read_settings(config)
        if config
        else Settings(data_dir=out, analysis=AnalysisSettings(engine_cache=default_engine_cache()))
    )
    asked = {"backend": backend, "workers": workers, "scheduler_address": scheduler}
    analysis = settings.analysis.model_copy(update={key: value for key, value in asked.items() if value})
    cine = settings.cine.model_copy(update={"bundle": bundle} if bundle else {})
    settings = settings.model_copy(update={"analysis": analysis, "cine": cine})

    # It has a thread, so it starts only after the workers have.
    progress = progress_bar()
    task = progress.add_task("Analysing", total=len(inputs))

    def warn(ready: "Readiness") -> None:
        progress.start()
        for failure in ready.failures:
            complain(failure)

    cases: list[Case] = []
    options = Options(contours, pictures, resume, order_of(labels), Subjects(subjects) if subjects else None)
    analysed = analyze_all(settings, inputs, out, warn, options)
    # Closed at once on Ctrl-C, so that the workers stop and the summary is written.
    with ExitStack() as running:
        running.callback(progress.stop)
        for number, case in enumerate(running.enter_context(closing(analysed)), start=1):
            progress.start()
            _announce(case, f"[{number}/{len(inputs)}]")
            if not case.is_skipped:
                cases.append(case)
            progress.advance(task)
    for used in dict.fromkeys(case.exam for case in cases if case.exam.presentation.headline):
        _show_measurements([case for case in cases if case.exam is used])
    software = (case.result.software for case in cases if case.result.software.bundle)
    for line in dict.fromkeys(f"Bundle {each.bundle}, with {each.backend or 'no network'}" for each in software):
        say(line)
    say(f"Results are in {out}, with {SUMMARY_FILE}. Open {out / PAGE_FILE} to look through them. {NOTICE}")
    if skipped := len(inputs) - len(cases):
        raise UserError(f"{skipped} of {len(inputs)} cases were left as they were, for the reasons above.")


def _announce(case: "Case", count: str) -> None:
    if case.is_skipped:
        say(f"{count} {case.name}: left as it was. {case.result.reasons[0]}")
        return
    verdict = " ".join([f"{case.result.status}.", *case.result.reasons])
    say(f"{count} {case.name}{' (from an earlier run)' if case.from_earlier_run else ''}: {verdict}")
    for line in case.exam.presentation.details(case.result):
        say(f"    {line}")
    if case.set_aside:
        say(f"    The earlier result's files are now in {case.set_aside}.")


def _show_measurements(cases: "list[Case]") -> None:
    """Of cases of one exam, with the first opinion on each."""
    exam = cases[0].exam
    headings = [f"{exam.catalogue[key].short} {exam.catalogue[key].unit.symbol}" for key in exam.presentation.headline]
    opinions = [exam.presentation.opinions(case.result) for case in cases]
    first = [heading for each in opinions for heading in each][:1]
    rows = (
        [
            case.name,
            case.result.status,
            *(_value(case, key) for key in exam.presentation.headline),
            *map(opinion.get, first),
        ]
        for case, opinion in zip(cases, opinions, strict=True)
    )
    show_table(["Case", "Status", *headings, *first], rows)
    if any(case.result.margins for case in cases):
        say(f"Margins are in brackets. {MARGINS_EXPLAINED}")


def _value(case: "Case", key: str) -> str | None:
    """With its margin in brackets."""
    if (value := case.result.measurements.get(key)) is None:
        return None
    margin = case.result.margins.get(key)
    return f"{value} ({case.exam.catalogue[key].span(margin)})" if margin else str(value)


def demo(
    folder: Annotated[
        Path | None, typer.Argument(help="A real study to send. Without it, a synthetic heart is drawn.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets the objects that come back.")] = Path("demo-results"),
) -> None:
    """Send a study through a real node and back, on loopback."""
    if folder and not folder.exists():
        raise UserError(f"There is no such file or folder: {folder}")

    from node.cli.demo import run_demo

    outcome = run_demo(folder, out, say)
    result, truth, catalogue = outcome.result, outcome.truth, outcome.exam.catalogue
    print()
    say(" ".join([f"{result.verdict}.", *result.reasons]))
    if result.measurements:
        columns = {"Measured": {key: catalogue[key].text(value) for key, value in result.measurements.items()}}
        if result.margins:
            columns["Margin"] = {key: catalogue[key].span(margin) for key, margin in result.margins.items()}
        if truth:
            columns["Synthetic phantom's true value"] = {key: catalogue[key].text(truth[key]) for key in truth}
        keys = dict.fromkeys([*outcome.exam.presentation.headline, *(truth or ())])
        rows = ([catalogue[key].short, *(each.get(key) for each in columns.values())] for key in keys)
        show_table(["", *columns], rows)
        say(result.narrative)
    print()
    also = ", with report.pdf" if result.measurements else ""
    say(f"{len(outcome.returned)} DICOM objects came back. They are in {out}{also}.")
    say(NOTICE)
