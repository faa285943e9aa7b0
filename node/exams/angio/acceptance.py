"""Which marks a reader has accepted. Each acceptance is of the very mark that they saw, and lapses if that changes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from node.exams.correction import Correction, InvalidChange, Standing
from node.exams.part import digest_of
from pipeline.angio.result import CORONARIES, AngioReport, Mark, RunResult
from pipeline.report.model import Status
from pipeline.report.unabridged import unabridged

# The choice lists the keys of findings. A correction also has a digest of each of those, under `SEEN`.
ACCEPTED, SEEN = "accepted", "seen"
FOUND_FILE = "found.json"


def found_in(folder: Path) -> AngioReport:
    """The networks' own report."""
    if (folder / FOUND_FILE).exists():
        return AngioReport.model_validate_json((folder / FOUND_FILE).read_bytes())
    # An earlier release kept no such file.
    report = cast(AngioReport, unabridged(AngioReport.read(folder), folder))
    if report.signature is None:
        return report
    reasons = [*report.limitations, *report.cleared_reasons, *report.reasons]
    unsigned = {"status": Status.REVIEW, "reasons": list(dict.fromkeys(reasons)), "cleared_reasons": []}
    return report.model_copy(update=unsigned | {"signature": None})


def _as_seen(found: AngioReport) -> dict[str, str]:
    """By their keys."""

    def seen(run: RunResult, mark: Mark) -> str:
        return digest_of([mark.key, run.key_frame, mark.found.box, mark.found.finding])[:12]

    return {mark.key: seen(run, mark) for run in found.runs for mark in run.marks}


def standing_of(corrections: Sequence[Correction]) -> Standing:
    return Standing.of(corrections, (ACCEPTED, SEEN))


def accepted_in(found: AngioReport, corrections: Sequence[Correction]) -> list[str]:
    seen = standing_of(corrections).choices.get(SEEN, ())
    return [key for key, digest in _as_seen(found).items() if digest in seen]


def correction_for(asked: Any, found: AngioReport, corrections: Sequence[Correction]) -> Correction | None:
    """Raises InvalidChange."""
    marks, asked = _as_seen(found), [] if asked is None else asked
    if not (isinstance(asked, list) and all(isinstance(key, str) and key in marks for key in asked)):
        raise InvalidChange(
            f"{ACCEPTED}: Give a list of this result's candidates. It has {', '.join(marks) or 'none'}."
        )
    keys = [key for key in marks if key in asked]
    if keys == accepted_in(found, corrections):
        return None
    return Correction(CORONARIES, "", "", {ACCEPTED: keys, SEEN: [marks[key] for key in keys]})


def with_accepted(found: AngioReport, keys: Sequence[str]) -> AngioReport:
    report = found.model_copy(deep=True)
    for mark in (mark for run in report.runs for mark in run.marks):
        mark.found.accepted = mark.key in keys
    return report
