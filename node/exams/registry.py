"""Every analysis. To add one, write its class and name it here."""

from typing import Any

from config.settings import Settings
from node.exams.angio.analysis import AngioAnalysis
from node.exams.cine.analysis import CineAnalysis
from node.exams.interface import Analysis

AnyAnalysis = Analysis[Any, Any]
Analyses = dict[str, AnyAnalysis]

# The first explains itself when an input of `cinenode analyze` suits none.
REGISTERED: list[type[AnyAnalysis]] = [CineAnalysis, AngioAnalysis]


def all_analyses(settings: Settings) -> Analyses:
    return {kind.name: kind(settings) for kind in REGISTERED}


def enabled(analyses: Analyses) -> Analyses:
    return {name: analysis for name, analysis in analyses.items() if analysis.enabled}
