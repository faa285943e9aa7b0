"""`cinenode evaluate angio`: a bundle on ARCADE's `val` images, as the node would serve it."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import shapely

from pipeline.angio.analysis import Findings, Run, analyze
from pipeline.angio.evaluation.score import class_f1s, overlaps, segment_score, stenosis_score
from pipeline.angio.evaluation.stenosis import Judged, detections, stenosis_figures
from pipeline.angio.manifest import SHIPPED_BUNDLE
from pipeline.angio.measurement.figures import Figures
from pipeline.angio.models import Models, load_models
from pipeline.angio.segments import SEGMENTS, STENOSIS, view_of
from pipeline.errors import Rejection
from pipeline.evaluation.html import HtmlPage
from pipeline.formats import coco
from pipeline.formats.pictures import read_grey
from pipeline.inference.selection import Choice

# The paper's Table 2, on the same split: its ensemble, and that after post-processing.
PAPER_STAGES = ((0.1169, 0.1320), (0.3397, 0.3787), (0.3555, 0.3952), (0.3653, 0.3974), (0.3552, 0.3939))
NOTHING = Findings(0, [], [], [], Figures())

Headline = dict[str, object]


def polygon_f1(first: coco.Outline, second: coco.Outline) -> float:
    # Some of ARCADE's polygons cross themselves.
    one, other = (shapely.make_valid(shapely.Polygon(outline.points)) for outline in (first, second))
    return float(2 * one.intersection(other).area / max(one.area + other.area, 1e-9))


def evaluate_bundle(
    data: Path, out: Path, bundle: Path | None, backend: str, record: bool, say: Callable[[str], None]
) -> Headline:
    models = load_models(bundle, Choice(backend))
    report = HtmlPage(f"Evaluation of the angiography bundle {models.manifest.identity}")
    say("Naming the segments")
    headline: Headline = {
        "Back end": models.backend,
        **_segments(report, list(_served(data / "syntax" / "val", models))),
    }
    say("Marking the stenoses")
    figures, measured = lesion_figures(list(_served(data / "stenosis" / "val", models)))
    headline |= figures
    stages = zip(models.manifest.training.get("stages", []), PAPER_STAGES, strict=False)
    report.heading("Each stage's gain")
    report.text("Ours are on the images held out from training, and the paper's on `val`.")
    report.table(
        "Challenge score for segments",
        [row | {"Paper ensemble": a, "Paper post-processed": b} for row, (a, b) in stages],
    )
    if record:
        models.manifest.model_copy(update={"accuracy": headline, **measured}).write(bundle or SHIPPED_BUNDLE)
    report.write(out / "report.html", headline)
    (out / "figures.json").write_text(json.dumps(headline, indent=2) + "\n", encoding="utf-8")
    return headline


def lesion_figures(served: list[Judged]) -> tuple[Headline, dict[str, object]]:
    """Also gives what the manifest records."""
    cases = [([each for each in truth if each.category == STENOSIS], found) for truth, found in served]
    f1s = [overlaps(truth, [each.outline for each in found.lesions], polygon_f1) for truth, found in cases]
    marks, kept, candidates = detections(cases, f1s)
    unmeasurable = [sum(bool(mark.not_measurable) for mark in found.figures.other_marks) for _, found in cases]
    headline: Headline = {
        "Stenosis, challenge score": round(float(np.mean([stenosis_score(each) for each in f1s])), 3),
        "Share of lesions found": marks.sensitivity,
        "Lesions found per image": round(marks.sensitivity * float(np.mean([each.shape[1] for each in f1s])), 2),
        "False marks per image": marks.false_marks_per_image,
        "Share of lesions found by marks that hold a candidate": kept.sensitivity,
        "False marks per image that hold a candidate": kept.false_marks_per_image,
        "Share of lesions that hold a candidate's narrowest point": candidates.sensitivity,
        "Candidates per image outside every lesion": candidates.false_marks_per_image,
        "Marks per image that are not measurable": round(float(np.mean(unmeasurable)), 2),
        "Images with no mark": sum(not found.lesions for _, found in cases),
        "Images with no candidate": sum(not found.figures.candidates for _, found in cases),
        "Stenosis images refused": sum(found is NOTHING for _, found in cases),
    }
    return headline | stenosis_figures(cases), marks.model_dump() | {"candidates": candidates}


def _served(folder: Path, models: Models) -> Iterator[tuple[list[coco.Outline], Findings]]:
    """A refused image scores as an empty answer, so that refusing cannot improve a figure."""
    for path, truth in coco.read_split(folder).items():
        try:
            yield truth, analyze(Run(read_grey(path)[None]), models)
        except Rejection:
            yield truth, NOTHING


def _segments(report: HtmlPage, cases: list[tuple[list[coco.Outline], Findings]]) -> Headline:
    scores, lenient, views, wrongly_named = [], [], [], []
    by_class = defaultdict(list)
    for outlines, found in cases:
        # The challenge takes the first polygon of each class.
        truth = {each.category: each for each in reversed(outlines) if each.category in SEGMENTS}
        predicted = {each.category: each for each in found.segments}
        f1s = class_f1s(truth, predicted, polygon_f1)
        scores.append(segment_score(f1s, predicted))
        lenient.append(segment_score(f1s, {}))
        views.append(bool(predicted) and view_of(predicted) is view_of(truth))
        wrongly_named.append(bool(predicted.keys() - truth.keys()))
        for category, f1 in f1s.items():
            by_class[category].append(f1)
    rows = [
        {"Segment": f"{segment.number}, {segment.name}", "Images": len(f1s), "Mean F1": round(float(np.mean(f1s)), 3)}
        for category, segment in SEGMENTS.items()
        if (f1s := by_class[category])  # type: ignore[assignment]
    ]
    report.heading("Segments")
    report.table("F1 by class, without the rule that zeroes an image", rows)
    figures: dict[str, Sequence[float]] = {
        "Segments, challenge score": scores,
        "Segments, per-class F1 without the zeroing rule": lenient,
        "Images with a name that the labels lack": wrongly_named,
        "Right territory": views,
    }
    refused = sum(found is NOTHING for _, found in cases)
    return {name: round(float(np.mean(values)), 3) for name, values in figures.items()} | {
        "Segment images refused": refused
    }
