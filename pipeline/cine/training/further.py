"""`cinenode train cine --start-from`: trains a bundle further on several hospitals' cases, and refits the rest."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from pipeline.bundles import checksums
from pipeline.cine.labelled.case import LabelledCase
from pipeline.cine.labelled.comparison import Comparison
from pipeline.cine.manifest import CineManifest, Margin, QualitySpec
from pipeline.cine.models import load_segmenter
from pipeline.cine.quality.signals import network_signals
from pipeline.cine.training import parts, tuning
from pipeline.cine.training.cavity_size import at_size_of
from pipeline.cine.training.limits import SegmentedCases, fit_limits
from pipeline.cine.training.margin_fit import fit_margins, widest
from pipeline.cine.training.parts import Run, Say
from pipeline.cine.training.tasks import Variation
from pipeline.inference.selection import Choice
from pipeline.training.loop import OnProgress

# The members take these in turn. Packed cavities teach a wider end-systolic contour, which suits most hospitals.
VARIATIONS = (Variation(off_centre=0.02, plain=0.5, packed=0.15), Variation(off_centre=0.02, plain=0.5))
# A small hospital's cases are repeated until they number about this share of the largest one's.
SMALL_HOSPITAL_SHARE = 0.6
# How much larger errors are on new hearts than on learnt ones. docs/validation.md says how it was chosen.
NEW_OVER_LEARNT_ERROR = 1.45
# Even the held-out cases come from hospitals that the networks know. At others, the LVEF needs about 11 points.
AT_A_NEW_HOSPITAL = {"lv_ef_pct": Margin(fixed=4.4, share=0.11)}
# The limits are percentiles near the top, which a few hearts cannot give.
MIN_HEARTS_FOR_LIMITS = 50


def train_further(run: Run, start_from: Path, report: OnProgress, say: Say, keep_edv: bool = False) -> Path:
    """With `keep_edv`, new cases teach their shapes and ejection fractions, and not their size or their first slice."""
    start = tuning.Start.read(start_from, run.out)
    hospitals, leaked = parts.read_hospitals(run.data, run.orders, say)
    cases = [case for hospital in hospitals for case in hospital]
    work = tuning.work_folder(run.out, start, cases, run.budget_s, recipe="keep EDV" * keep_edv)
    unseen = [case for case in cases if not case.learnt_by(start.manifest) or start.unseen_by(case)]
    left_out = start.deal(unseen)

    @cache
    def taught() -> dict[LabelledCase, LabelledCase]:
        say(f"Comparing the labels with what {start.manifest.identity} draws")
        starting = load_segmenter(start.folder, start.manifest, start.manifest.segmenter, Choice()).loaded
        lessons: dict[LabelledCase, LabelledCase] = {}
        for hospital in hospitals:
            asked = [case for case in hospital if not case.fully_drawn or (keep_edv and case in unseen)]
            found = {case: each.contours.labels for case, each in parts.segment_cases(starting, asked)}
            resized = at_size_of(found) if keep_edv else {}
            lessons |= {case: tuning.completed(resized.get(case, case), labels) for case, labels in found.items()}
        return lessons

    def cases_for(member: str) -> list[LabelledCase]:
        kept = [[taught().get(case, case) for case in each if case not in left_out[member]] for each in hospitals]
        return balanced([each for each in kept if each])

    tuning.tune_members(start, cases_for, VARIATIONS, work, run.budget_s, report)
    staged = work / "bundle"
    segmenter = tuning.export_members(start, work, staged, cases)

    say("Segmenting the cases, to refit the margins, the limits and the classifier")
    out_of_fold = tuning.segment_out_of_fold(segmenter, left_out)
    seen = parts.segment_cases(segmenter, [case for case in cases if case not in unseen])

    def of(hospital: list[LabelledCase], segmented: SegmentedCases) -> list[Comparison]:
        return parts.compared([(case, found) for case, found in segmented if case in hospital])

    margins = widest(
        [fit_margins(of(hospital, out_of_fold)) for hospital in hospitals]
        + [fit_margins(of(hospital, seen), NEW_OVER_LEARNT_ERROR) for hospital in hospitals]
        + [AT_A_NEW_HOSPITAL]
    )
    hearts = parts.whole_hearts([*seen, *out_of_fold])
    classifier, accuracy = parts.fit_patterns(hearts, staged, say)
    training = start.record(cases, left_out, work, run.credit) | {"left_out": leaked}
    CineManifest(
        name=run.name,
        checksums=checksums(staged),
        training=training | {"classifier_cross_validated_accuracy": accuracy},
        segmenter=start.manifest.segmenter,
        quality=_refitted(start.manifest.quality, hearts),
        classifier=classifier or start.manifest.classifier,
        margins=start.manifest.margins | margins,
    ).write(staged)
    return tuning.publish(staged, run.out)


def balanced(hospitals: Sequence[Sequence[LabelledCase]]) -> list[LabelledCase]:
    wanted = SMALL_HOSPITAL_SHARE * max(map(len, hospitals))
    return [case for cases in hospitals for case in cases for _ in range(max(round(wanted / len(cases)), 1))]


def _refitted(quality: QualitySpec, hearts: SegmentedCases) -> QualitySpec:
    """No heart is new to all of the members at once, so the limits of their disagreement stay as they were."""
    if len(hearts) < MIN_HEARTS_FOR_LIMITS:
        return quality
    fitted = fit_limits(hearts, held_out=[])
    disputes = {name for _, found in hearts for name in network_signals(found)}
    kept = {name: limit for name, limit in quality.limits.items() if name in disputes}
    return fitted.model_copy(update={"limits": fitted.limits | kept})
