"""The columns of a table of angiograms."""

from pipeline.angio.result import AngioReport

LABEL_COLUMNS = (
    ("runs", "The number of an angiogram's runs that were read", ""),
    ("candidates", "The number of candidates for stenosis, over all runs. One lesion may show in several.", ""),
    ("tightest_pct", "The diameter stenosis of the tightest candidate", "%"),
)


def labels(report: AngioReport) -> dict[str, object]:
    if not (runs := [run for run in report.runs_in if not run.skipped]):
        return {}
    candidates = [each for run in runs for each in run.candidates]
    stenoses = (each.diameter_stenosis_pct for each in candidates)
    return {"runs": len(runs), "candidates": len(candidates), "tightest_pct": max(filter(None, stenoses), default=None)}
