"""Lets `cinenode analyze --resume` pass over a case, but only if it would give the same result again."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

import pipeline
from config.settings import Settings
from node.exams.interface import digest
from pipeline.report.model import RESULT_FILE

FINISHED_FILE = ".finished.json"
# The sections of the config that can change a result.
SECTIONS = {"cine", "angio", "llm", "results"}


class Finished(BaseModel):
    """Written last in a case's folder."""

    made_from: str
    analysis: str
    files: list[str]
    # Of the summary. The result alone lacks the study's date and scanner.
    row: dict[str, Any]

    def write(self, folder: Path) -> None:
        (folder / FINISHED_FILE).write_text(self.model_dump_json(), encoding="utf-8")


def files_in(folder: Path) -> list[str]:
    return [str(path.relative_to(folder)) for path in _files(folder)]


def finished_from(made_from: str, folder: Path) -> Finished | None:
    try:
        finished = Finished.model_validate_json((folder / FINISHED_FILE).read_bytes())
        # A later run without --resume, or an editor, may have written another result.
        is_untouched = (folder / RESULT_FILE).stat().st_mtime_ns <= (folder / FINISHED_FILE).stat().st_mtime_ns
    except (OSError, ValidationError):
        return None
    is_whole = all((folder / name).exists() for name in finished.files)
    return finished if finished.made_from == made_from and is_untouched and is_whole else None


def method_of(settings: Settings, *options: object) -> str:
    """A digest of the options, the settings, the files that they name, and the program with its shipped weights."""
    chosen = settings.model_dump(include=SECTIONS)
    named = [value for section in chosen.values() for value in (section or {}).values() if isinstance(value, Path)]
    return digest([chosen, settings.analysis.backend, options, state_of(Path(pipeline.__file__).parent, *named)])


def state_of(*paths: Path) -> str:
    """Changes when a file at or below any of them is added, removed or written."""
    stamps = ((file.resolve(), file.stat()) for path in paths for file in _files(path))
    return digest((file, stamp.st_size, stamp.st_mtime_ns) for file, stamp in stamps)


def _files(path: Path) -> Iterator[Path]:
    found = sorted(path.rglob("*")) if path.is_dir() else [path]
    return (each for each in found if each.suffix != ".pyc" and each.is_file())
