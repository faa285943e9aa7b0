"""`cinenode evaluate cine`."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pipeline.cine.evaluation import diagnosis, explanation, segmentation
from pipeline.cine.evaluation.cases import EXPERT, SERVED, Scored, run_case
from pipeline.cine.evaluation.classifiers import FOLDS
from pipeline.cine.labelled.folders import read_labelled_cases, read_training_cases
from pipeline.cine.manifest import SHIPPED_BUNDLE
from pipeline.cine.models import load_models
from pipeline.cine.patterns import CLASSES
from pipeline.cine.quality.physiology import broken_physiology
from pipeline.evaluation.html import HtmlPage
from pipeline.imaging.contours import Structure
from pipeline.imaging.label_order import OUR_ORDER, LabelOrder
from pipeline.inference.selection import Choice


@dataclass(frozen=True)
class Study:
    data: Path
    out: Path
    bundle: Path | None
    backend: str
    repeats: int
    search_iterations: int
    record: bool
    order: LabelOrder = OUR_ORDER


def evaluate_bundle(study: Study, say: Callable[[str], None]) -> segmentation.Headline:
    models = load_models(study.bundle, Choice(study.backend))
    testing = study.data / "testing"
    cases = read_labelled_cases(testing if testing.is_dir() else study.data, study.order)
    say(f"Segmenting {len(cases)} test cases")
    tested = [run_case(case, models, every_source=True, with_overlaps=True) for case in cases]
    report = HtmlPage(f"Evaluation of the cine bundle {models.manifest.identity}")
    headline: segmentation.Headline = {"Test cases": len(cases), "Back end": models.backend}
    if learnt := sum(case.learnt_by(models.manifest) for case in cases):
        headline["WARNING"] = f"The bundle was trained on {learnt} of these cases, which flatters every figure"
    headline |= segmentation.overlap_section(report, tested) | segmentation.agreement_section(report, tested)
    headline |= segmentation.margins_section(report, tested, models.manifest.margins)
    # A set that holds only the contoured slices looks cut short to the checks, so their verdicts would mislead.
    if all(case.drawn[..., Structure.LV].all() for case in cases):
        headline |= segmentation.quality_section(report, tested)
    labelled = [outcome for outcome in tested if outcome.group in CLASSES]
    if models.classifier and len(labelled) > 1:
        headline |= diagnosis.served_section(report, models.classifier, labelled)
        explanation.shap_section(
            report, models.classifier, [outcome for outcome in labelled if SERVED in outcome.measurements]
        )
    if study.record:
        models.manifest.model_copy(update={"accuracy": dict(headline)}).write(study.bundle or SHIPPED_BUNDLE)

    if study.repeats and (study.data / "training").is_dir():
        say("Segmenting the training cases, for the classifier study")
        trained = [
            run_case(case, models, every_source=True, with_overlaps=False)
            for case in read_training_cases(study.data, study.order)[0]
        ]
        headline |= _classifier_study(
            report, trained, tested, [EXPERT, SERVED, *models.segmenter.spec.members], study, say
        )
    report.write(study.out / "report.html", headline)
    (study.out / "figures.json").write_text(json.dumps(headline, indent=2) + "\n", encoding="utf-8")
    return headline


def _classifier_study(
    report: HtmlPage,
    trained: list[Scored],
    tested: list[Scored],
    sources: list[str],
    study: Study,
    say: Callable[[str], None],
) -> segmentation.Headline:
    def admitted(outcomes: list[Scored], *needed: str) -> list[Scored]:
        return [
            outcome
            for outcome in outcomes
            if outcome.group in CLASSES
            and all(
                source in outcome.measurements and not any(broken_physiology(outcome.measurements[source]))
                for source in needed
            )
        ]

    cohort, common = admitted(trained + tested, SERVED), admitted(trained + tested, *sources)
    counts = Counter(outcome.group for outcome in admitted(trained, *sources))
    if min(counts[name] for name in CLASSES) < FOLDS:
        report.text(f"The classifier study was left out: it needs {FOLDS} training cases of each class.")
        return {}
    headline = diagnosis.nested_section(report, cohort, study.repeats, study.search_iterations, say)
    say("Comparing the sources of masks, and the hold-out test")
    diagnosis.cross_source_section(report, common, sources, study.repeats)
    diagnosis.hold_out_section(report, admitted(trained, SERVED), admitted(tested, SERVED), study.search_iterations)
    segmentation.class_differences_section(report, cohort)
    return headline
