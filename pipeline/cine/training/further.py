"""`cinenode train cine --start-from`: trains a bundle further on several hospitals' cases, and refits the rest."""

from collections.abc import Sequence
from pathlib import Path

from pipeline.bundles import checksums
from pipeline.cine.labelled.case import LabelledCase
from pipeline.cine.labelled.comparison import Comparison
from pipeline.cine.manifest import CineManifest, Margin, QualitySpec
from pipeline.cine.models import load_segmenter
from pipeline.cine.quality.signals import network_signals
from pipeline.cine.training import parts, tuning
from pipeline.cine.training.cavity_size import at_size_of
from pipeline.cine.training.limits import SegmentedCases, fit_limits, limits_of_disagreement
from pipeline.cine.training.margin_fit import fit_margins, widest
from pipeline.cine.training.parts import Run, Say
from pipeline.cine.training.tasks import Variation
from pipeline.inference.selection import Choice
from pipeline.training.loop import OnProgress

# The members take these in turn. Packed cavities teach a wider end-systolic contour, which suits most hospitals.
VARIATIONS = (Variation(off_centre=0.02, plain=0.5, packed=0.15), Variation(off_centre=0.02, plain=0.5))
# On ACDC's training hearts, blurred and made noisy, the RV's Dice, EF and slices to mend are best near this.
RV_WEIGHT = 2.0
# A small hospital's cases are repeated until they number about this share of the largest one's.
SMALL_HOSPITAL_SHARE = 0.6
# Errors on new hearts over those on learnt ones, as measured on a held-out fifth of ACDC's training hearts.
NEW_OVER_LEARNT_ERROR = 1.6
# Even the held-out cases come from hospitals that the networks know. At others, the LVEF needs about 11 points.
# The RVEF's is a judgement: no held-out heart has an RV, and what ACDC alone gives has been too narrow at others.
AT_A_NEW_HOSPITAL = {"lv_ef_pct": Margin(fixed=4.4, share=0.11), "rv_ef_pct": Margin(fixed=13.5, share=0)}
# The limits are percentiles near the top, which a few hearts cannot give.
MIN_HEARTS_FOR_LIMITS, MIN_HEARTS_FOR_QUARTILES = 50, 20


def train_further(run: Run, start_from: Path, report: OnProgress, say: Say, keep_edv: bool = False) -> Path:
    """With `keep_edv`, new cases teach their shapes and ejection fractions, and not their size or their first slice."""
    start = tuning.Start.read(start_from, run.out)
    hospitals, leaked = parts.read_hospitals(run.data, run.orders, say)
    cases = [case for hospital in hospitals for case in hospital]
    work = tuning.work_folder(run.out, start, cases, run.budget_s, recipe="keep EDV" * keep_edv)
    unseen = [case for case in cases if not case.learnt_by(start.manifest) or start.unseen_by(case)]
    left_out = start.deal(unseen)

    say(f"Comparing the labels with what {start.manifest.identity} draws")
    starting = load_segmenter(start.folder, start.manifest, start.manifest.segmenter, Choice()).loaded
    before = parts.segment_cases(starting, [case for case in cases if case in unseen or not case.fully_drawn])
    taught: dict[LabelledCase, LabelledCase] = {}
    for hospital in hospitals:
        found = {case: each.contours.labels for case, each in before if case in hospital}
        resized = at_size_of(found) if keep_edv else {}
        taught |= {case: tuning.completed(resized.get(case, case), labels) for case, labels in found.items()}

    def cases_for(member: str) -> list[LabelledCase]:
        kept = [[taught.get(case, case) for case in each if case not in left_out[member]] for each in hospitals]
        return balanced([each for each in kept if each])

    tuning.tune_members(start, cases_for, VARIATIONS, work, run.budget_s, report)
    staged = work / "bundle"
    segmenter = tuning.export_members(start.with_rv_weight(RV_WEIGHT), work, staged, cases)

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
    new = [(case, found) for case, found in before if not case.learnt_by(start.manifest)]
    classifier, accuracy = parts.fit_patterns(hearts, staged, say)
    training = start.record(cases, left_out, work, run.credit) | {"left_out": leaked}
    CineManifest(
        name=run.name,
        checksums=checksums(staged),
        training=training | {"classifier_cross_validated_accuracy": accuracy},
        segmenter=segmenter.spec,
        quality=_refitted(start.manifest.quality, hearts, new),
        classifier=classifier or start.manifest.classifier,
        margins=start.manifest.margins | margins,
    ).write(staged)
    return tuning.publish(staged, run.out)


def balanced(hospitals: Sequence[Sequence[LabelledCase]]) -> list[LabelledCase]:
    wanted = SMALL_HOSPITAL_SHARE * max(map(len, hospitals))
    return [case for cases in hospitals for case in cases for _ in range(max(round(wanted / len(cases)), 1))]


def _refitted(quality: QualitySpec, hearts: SegmentedCases, new: SegmentedCases) -> QualitySpec:
    """No heart is new to all of the members now, so their disagreement is taken from the starting bundle, on `new`.

    Its limits only widen, since networks differ more at another hospital without being wrong more often for that.
    """
    if len(hearts) < MIN_HEARTS_FOR_LIMITS:
        return quality
    fitted = fit_limits(hearts, held_out=[])
    disputes = {name for _, found in hearts for name in network_signals(found)}
    elsewhere = limits_of_disagreement(new) if len(new) >= MIN_HEARTS_FOR_QUARTILES else {}
    kept = {name: max(limit, elsewhere.get(name, 0)) for name, limit in quality.limits.items() if name in disputes}
    return fitted.model_copy(update={"limits": fitted.limits | kept})
