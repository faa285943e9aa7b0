"""What the pages and the API say of learning and of the bundles."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from db import signed_cases
from node.jobs.learning import installed_bundles
from node.learning import prospects
from node.learning.run import State
from node.service import Node
from pipeline.adapting import DEFAULT_MINUTES, MIN_PATIENTS, PATIENTS_FOR_A_GAIN, REPORT_FILE

LEAST_MINUTES, MOST_MINUTES = 0.1, 24 * 60


def learning(node: Node) -> dict[str, Any] | None:
    if (exam := prospects.exam_that_learns(node.exams)) is None:
        return None
    with node.database.read() as session:
        cases = signed_cases.kept(session, exam.name)
    run, learnt = node.learner.run, prospects.last_learnt(node.data, exam.name)
    shown = run and run.model_dump()
    if run and shown and run.state is State.RUNNING:
        # A run fills the time that it is given, so the clock is the measure of its progress.
        shown["seconds_left"] = max(round(60 * run.minutes - node.learner.seconds_gone), 0)
    return {
        "analysis": exam.name,
        "cases": len(cases),
        "patients": prospects.patients(cases),
        "cases_since_last_run": learnt and sum(case.at > learnt for case in cases),
        "limits": {
            "least_patients": MIN_PATIENTS,
            "patients_for_a_gain": PATIENTS_FOR_A_GAIN,
            "most_cases": prospects.MOST_CASES,
            "minutes": {"least": LEAST_MINUTES, "default": DEFAULT_MINUTES, "most": MOST_MINUTES},
        },
        "obstacle": node.learner.obstacle(cases[: prospects.MOST_CASES]),
        "run": shown,
    }


def patients_to_learn_from(node: Node) -> int:
    """Those signed since the node last learnt, if they are worth a run. Other pages then lead to the Status page."""
    if (exam := prospects.exam_that_learns(node.exams)) is None:
        return 0
    with node.database.read() as session:
        patients = signed_cases.count_patients(session, exam.name, prospects.last_learnt(node.data, exam.name))
    return patients if patients >= PATIENTS_FOR_A_GAIN else 0


def bundles(node: Node, exam: str) -> list[dict[str, Any]]:
    """The config's comes first, and has no name here."""
    chosen = node.exams[exam].chosen_bundle
    folders = {"": None, **installed_bundles(node.data, exam)}
    return [
        {
            "name": name,
            "current": folder == chosen,
            "verdict": folder and _verdict(folder),
            "report": f"/api/bundles/{exam}/{name}/report" if folder and (folder / REPORT_FILE).exists() else None,
        }
        for name, folder in folders.items()
    ]


def _verdict(bundle: Path) -> str | None:
    """A bundle is checked when it is made current. Until then, a damaged one must not take the page with it."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return str(json.loads((bundle / "manifest.json").read_bytes())["accuracy"]["Verdict"])
    return None
