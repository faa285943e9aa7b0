"""`cinenode train adapt`: teaches a bundle how a site's own readers draw."""

import time
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from pipeline.adapting import MIN_PATIENTS, PATIENTS_FOR_A_GAIN, REPORT_FILE
from pipeline.bundles import checksums
from pipeline.cine.labelled.case import LabelledCase
from pipeline.cine.labelled.split import by_patient
from pipeline.cine.manifest import SHIPPED_BUNDLE, CineManifest
from pipeline.cine.models import load_segmenter
from pipeline.cine.training import parts, tuning
from pipeline.cine.training.adapt_report import Trial, write_report
from pipeline.cine.training.changed import emphasis, share_left_as_drawn
from pipeline.cine.training.margin_fit import fit_margins
from pipeline.cine.training.parts import Say
from pipeline.cine.training.tasks import Variation
from pipeline.errors import UserError
from pipeline.imaging.contours import Structure
from pipeline.imaging.label_order import OUR_ORDER, LabelOrder
from pipeline.inference.selection import Choice
from pipeline.training.loop import OnProgress

# The site's own scanners and style are the target, so half of the images stay as they are and no cavity is packed.
VARIATION = Variation(off_centre=0.02, plain=0.5)
# Below this Dice, the labels are of something else, or do not lie on their images.
MIN_LV_DICE = 0.4
# Exporting the networks and drawing the report.
FINISHING_S = 15


@dataclass(frozen=True)
class Adaptation:
    data: Path
    out: Path
    # The bundle to start from. None is the shipped one.
    start: Path | None
    name: str
    # For the whole run, including the measuring before and after.
    budget_s: float
    order: LabelOrder = OUR_ORDER


def adapt(run: Adaptation, report: OnProgress, say: Say) -> Path:
    """Writes `run.out`/report.html and gives the new bundle, which keeps the scout, the limits and the classifier."""
    deadline = time.monotonic() + run.budget_s
    start = tuning.Start.read(run.start or SHIPPED_BUNDLE, run.out)
    (cases,), _ = parts.read_hospitals([run.data], [run.order], say)
    _check_enough(cases)
    work = tuning.work_folder(run.out, start, cases, run.budget_s)

    say(f"Measuring {start.manifest.identity} on {len(cases)} cases")
    began = time.monotonic()
    segmenter = load_segmenter(start.folder, start.manifest, start.manifest.segmenter, Choice()).loaded
    found = parts.segment_cases(segmenter, cases)
    before = dict(zip(cases, parts.compared(found), strict=True))
    measuring_s = time.monotonic() - began
    if strange := [case for case in cases if before[case].mean("dice", [Structure.LV]) < MIN_LV_DICE]:
        say(f"Left out, because their LV label is not where the networks see an LV: {_names(strange)}")
    cases = [case for case in cases if case not in strange]
    _check_enough(cases)

    filled = {case: tuning.completed(case, segmented.contours.labels) for case, segmented in found}
    as_drawn = {case: share_left_as_drawn(case, segmented.contours.labels) for case, segmented in found}
    repeats = {filled[case]: emphasis(case, before[case].to_mend) for case in cases}
    left_out = start.deal(cases)

    def cases_for(member: str) -> list[LabelledCase]:
        return [filled[case] for case in cases if case not in left_out[member]]

    say(f"Learning from {len(cases)} cases")
    training_s = deadline - time.monotonic() - measuring_s - FINISHING_S
    tuning.tune_members(start, cases_for, [VARIATION], work, training_s, report, repeats)

    say("Measuring each case with the member that never saw it")
    staged = work / "bundle"
    # The networks have now learnt from the readers themselves how much of a doubtful RV to draw.
    adapted = tuning.export_members(start.with_rv_weight(1), work, staged, cases)
    found = tuning.segment_out_of_fold(adapted, left_out)
    after = dict(zip((case for case, _ in found), parts.compared(found), strict=True))
    # Names would not do: a site's patient001 is not ACDC's.
    learnt = set(start.manifest.training.get("fingerprints", []))
    new = [case for case in cases if case.fingerprint not in learnt]
    margins = fit_margins([after[case] for case in cases if case in new or start.unseen_by(case)])
    manifest = CineManifest(
        name=run.name,
        checksums=checksums(staged),
        training=start.record(cases, left_out, work, credit=""),
        segmenter=adapted.spec,
        quality=start.manifest.quality,
        classifier=start.manifest.classifier,
        margins=start.manifest.margins | margins,
    )
    scored = new if len(by_patient(new)) >= MIN_PATIENTS else cases
    trial = Trial(
        before=[before[case] for case in scored],
        after=[after[case] for case in scored],
        patients=len(by_patient(scored)),
        learnt_before=len(cases) - len(new),
        scored_learnt=scored is cases and len(new) < len(cases),
        left_out=[case.name for case in strange],
        refitted=list(margins),
        left_as_drawn=mean(as_drawn[case] for case in scored),
    )
    manifest.model_copy(update={"accuracy": trial.headline}).write(staged)
    write_report(run.out / REPORT_FILE, trial, start.manifest, manifest)
    for sentence in (trial.verdict, *trial.cautions):
        say(sentence)
    return tuning.publish(staged, run.out)


def _check_enough(cases: list[LabelledCase]) -> None:
    if (patients := len(by_patient(cases))) < MIN_PATIENTS:
        raise UserError(
            f"Too few cases: there are {patients} usable patients, and adapting needs {MIN_PATIENTS} at the least. "
            f"About {PATIENTS_FOR_A_GAIN} give a gain that can be measured."
        )


def _names(cases: list[LabelledCase]) -> str:
    return ", ".join(case.name for case in cases)
