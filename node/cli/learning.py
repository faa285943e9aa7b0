"""export, and train adapt."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from node.cli.common import change
from node.console import DEFAULT_CONFIG, ConfigFile, read_settings, say
from node.exams.command_parts import Labels, Name, Out, check_name, order_of, train_extra, training_progress
from node.workplaces import workplace
from pipeline.adapting import DEFAULT_MINUTES, REPORT_FILE

if TYPE_CHECKING:
    from config.settings import Settings


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Gets training/, with a folder for each case.")],
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Write the signed cases, with no identity, in the layout that training reads."""
    count = _export(read_settings(config), folder, "exported the signed cases")
    say(f"Wrote {count} signed cases to {folder / 'training'}.")


def _export(settings: "Settings", folder: Path, action: str) -> int:
    from db import signed_cases
    from node.jobs.learning import export_cases
    from node.storage import open_database

    with open_database(settings).read() as session:
        count = export_cases(session, settings, folder)
        job_ids = [case.job_id for case in signed_cases.kept(session)]
    with change(settings, action, detail=f"{count} cases", job_ids=job_ids):
        return count


def adapt(
    out: Out,
    data: Annotated[
        Path | None,
        typer.Argument(exists=True, file_okay=False, help="Labelled cases. Without them, the node's signed cases."),
    ] = None,
    minutes: Annotated[float, typer.Option(min=0.001, help="The time for the whole run.")] = DEFAULT_MINUTES,
    bundle: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Start from this bundle, and not from the current one.")
    ] = None,
    name: Name = "adapted",
    labels: Labels = None,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Teach a bundle how your readers draw, and report whether that helped. The same command again resumes."""
    from config.settings import Settings
    from node.exams.abilities import Adapts
    from node.exams.exam import Exam
    from node.exams.registry import all_exams
    from node.jobs import learning
    from node.storage import DataFolder, open_database

    check_name(name)
    # A folder of cases needs no node.
    if on_a_node := data is None or config != DEFAULT_CONFIG or config.exists():
        settings = read_settings(config)
        with open_database(settings).read() as session:
            exams = learning.current_exams(session, settings)
    else:
        exams = all_exams(settings := Settings(data_dir=out))
    current = next(each for each in exams.values() if each.having(Adapts))
    exam = Exam(current.kind, settings, bundle or current.chosen_bundle)
    with ExitStack() as stack, train_extra(), training_progress() as report:
        if data is None:
            data = stack.enter_context(workplace(settings.data_dir))
            _export(settings, data, "trained on the signed cases")
        (part,) = exam.having(Adapts).values()
        identity = part.adapt(data, out, name, 60 * minutes, report, say, order_of(labels))
    say(f"The bundle {identity} is in {out / 'bundle'}. Read {out / REPORT_FILE} before you make it current.")
    if on_a_node:
        learning.install_bundle(DataFolder(settings.data_dir), exam.name, out / "bundle", identity, out / REPORT_FILE)
        say("The dashboard's Status page now offers it.")
