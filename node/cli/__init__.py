"""The `cinenode` command. Each command imports what it needs when it runs, so that --help is quick."""

import sys

import typer

from node.cli import accounts, analysis, destinations, learning, queue, service
from node.console import complain
from node.exams import commands
from pipeline.about import NAME, NOTICE, VERSION
from pipeline.errors import UserError

app = typer.Typer(
    help=f"A DICOM node that measures cardiac MRI. {NOTICE}",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _command in (
    analysis.demo,
    analysis.analyze,
    service.init,
    service.check,
    service.serve,
    queue.jobs,
    queue.retry,
    queue.pull,
    learning.export,
):
    app.command()(_command)
commands.train.command()(learning.adapt)
app.add_typer(accounts.app, name="accounts")
app.add_typer(destinations.app, name="destinations")
app.add_typer(commands.train, name="train")
app.add_typer(commands.evaluate, name="evaluate")


def _show_version(asked: bool) -> None:
    if asked:
        print(NAME, VERSION)
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_show_version, help="Show the version."),
) -> None:
    pass


def main() -> None:
    try:
        app()
    except UserError as error:
        complain(str(error))
        sys.exit(1)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else str(error))
        sys.exit(1)
    except Exception as error:  # Naming the database's errors above would make every command import them.
        from sqlalchemy.exc import DBAPIError

        from node.storage import database_fault

        if not isinstance(error, DBAPIError):
            raise
        complain(database_fault(error))
        sys.exit(1)
