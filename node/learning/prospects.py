"""Whether this node can learn, and whether that is worth a run."""

from collections.abc import Iterable
from datetime import UTC, datetime
from importlib.util import find_spec

from db.signed_cases import KeptCase
from node.exams.abilities import Adapts
from node.exams.exam import Exam, Exams
from node.jobs.learning import installed_bundles
from node.storage import DataFolder
from pipeline.adapting import MIN_PATIENTS, REPORT_FILE

# The newest. A run holds every case in memory, and measures each twice within its time.
MOST_CASES = 200
TRAINING_LIBRARIES = ("torch", "onnx", "safetensors", "matplotlib", "catboost", "sklearn")
NO_EXTRA = (
    "Learning needs the train extra, which is not installed. In the checkout, run systemd/install train as root, "
    'or pip install ".[train]" if the node is not a service.'
)


def exam_that_learns(exams: Exams) -> Exam | None:
    return next((exam for exam in exams.values() if exam.enabled and exam.having(Adapts)), None)


def patients(cases: Iterable[KeptCase]) -> int:
    return len({case.patient for case in cases})


def obstacle(cases: list[KeptCase]) -> str | None:
    """Everything that is missing, so that nobody learns of the second only after mending the first."""
    missing = []
    if (short := MIN_PATIENTS - patients(cases)) > 0:
        missing.append(f"Learning needs signed studies of {short} more {'patient' if short == 1 else 'patients'}.")
    if not all(map(find_spec, TRAINING_LIBRARIES)):
        missing.append(NO_EXTRA)
    return " ".join(missing) or None


def last_learnt(data: DataFolder, exam: str) -> datetime | None:
    """From the dashboard or by the command."""
    reports = (folder / REPORT_FILE for folder in installed_bundles(data, exam).values())
    return max((datetime.fromtimestamp(each.stat().st_mtime, UTC) for each in reports if each.exists()), default=None)
