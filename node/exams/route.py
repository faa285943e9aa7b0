"""The one way from input to findings, for the node and for `cinenode analyze`. It runs in a worker."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from node.exams.interface import Examination, Request
from node.exams.registry import AnyAnalysis


def examine(analysis: AnyAnalysis, selection: Any, request: Request, export_to: Path | None = None) -> Examination:
    started = time.perf_counter()
    drawn = analysis.segment(selection, request)
    segmented = time.perf_counter()
    examined = analysis.quantify(drawn, request)
    if export_to:
        analysis.export(drawn, export_to)
    return replace(examined, seconds={"segment": segmented - started, "quantify": time.perf_counter() - segmented})
