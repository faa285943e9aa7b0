"""Whether adapting helped: the starting bundle and the adapted networks, on the same held-out cases."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pipeline.adapting import ENOUGH_PATIENTS
from pipeline.cine.labelled.comparison import Comparison, paired
from pipeline.cine.labelled.faults import GOOD_DICE, HARMLESS_ML
from pipeline.cine.manifest import CineManifest
from pipeline.cine.measurement.catalogue import CATALOGUE
from pipeline.cine.measurement.margins import DEFAULT_MARGINS, margins_held
from pipeline.cine.training.margin_fit import MIN_CASES
from pipeline.evaluation import statistics
from pipeline.evaluation.html import HtmlPage, draw_bland_altman, panels

PLOTTED = ("lv_ef_pct", "lv_edv_ml", "lv_esv_ml", "lv_mass_g", "rv_ef_pct", "rv_edv_ml", "rv_esv_ml")
RESAMPLES = 2000
MIN_PAIRS = 3
# With more of the slices left as the starting bundle drew them, its Dice is that of a drawing with itself.
MOST_LEFT_AS_DRAWN = 0.25


@dataclass(frozen=True)
class Change:
    """Means over the same cases, and the 95% bootstrap interval of after less before."""

    name: str
    before: float
    after: float
    interval: tuple[float, float]
    higher_is_better: bool
    digits: int

    @property
    def finding(self) -> str:
        low, high = self.interval
        if low <= 0 <= high:
            return "no clear change"
        return "better" if (low > 0) == self.higher_is_better else "worse"

    @property
    def words(self) -> str:
        return f"{self.before:.{self.digits}f} before, {self.after:.{self.digits}f} after"


@dataclass(frozen=True)
class Trial:
    before: list[Comparison]
    after: list[Comparison]
    patients: int
    # How many of the cases the starting bundle was trained on, and whether those had to be scored too.
    learnt_before: int = 0
    scored_learnt: bool = False
    left_out: list[str] = field(default_factory=list)
    # The measurements whose margins were fitted anew.
    refitted: list[str] = field(default_factory=list)
    # The share of the slices on which the readers kept the starting bundle's very contours.
    left_as_drawn: float = 0.0

    @cached_property
    def changes(self) -> list[Change]:
        sides = (self.before, self.after)
        dice = _change("Dice", [[each.mean("dice") for each in side] for side in sides], True, digits=3)
        changes = [dice] if self.left_as_drawn <= MOST_LEFT_AS_DRAWN else []
        for key in ("lv_ef_pct", "rv_ef_pct"):
            errors = [[abs(each.error(key)) for each in side] for side in sides]
            changes.append(_change(f"{CATALOGUE[key].short} error", errors, False, digits=1))
        to_mend = [[len(each.to_mend) for each in side] for side in sides]
        changes.append(_change("Slices to mend in a study", to_mend, False, digits=1))
        return [change for change in changes if change]

    @property
    def needing_no_mend(self) -> str:
        before, after = (sum(not each.to_mend for each in side) for side in (self.before, self.after))
        return f"{before} of {len(self.before)} before, {after} after"

    @property
    def verdict(self) -> str:
        def listed(finding: str) -> str:
            return "; ".join(f"{each.name} {each.words}" for each in self.changes if each.finding == finding)

        if worse := listed("worse"):
            also = f" Better: {listed('better')}." if listed("better") else ""
            return f"No gain that is safe to take. Worse: {worse}.{also} Keep the current bundle."
        if better := listed("better"):
            return f"The adapted bundle agrees better with your readers: {better}."
        return f"No gain could be shown: {listed('no clear change')}. Keep the current bundle."

    @property
    def cautions(self) -> list[str]:
        cautions = []
        if self.patients < ENOUGH_PATIENTS:
            cautions.append(f"Too few cases to be sure: {self.patients} patients, where {ENOUGH_PATIENTS} are needed.")
        if not self.refitted:
            cautions.append(f"The margins are the starting bundle's: fitting them needs {MIN_CASES} new cases.")
        if self.learnt_before:
            effect = "which flatters both columns" if self.scored_learnt else "so those were learnt from but not scored"
            cautions.append(f"The starting bundle was trained on {self.learnt_before} of the cases, {effect}.")
        if self.left_as_drawn > MOST_LEFT_AS_DRAWN:
            cautions.append(
                f"Your readers kept the starting bundle's contours on {self.left_as_drawn:.0%} of the slices. "
                "That flatters it, so Dice is not judged."
            )
        if self.left_out:
            cautions.append(f"Check the labels of these cases, which were left out: {', '.join(self.left_out)}.")
        return cautions

    @property
    def headline(self) -> dict[str, object]:
        figures = {change.name: f"{change.words}: {change.finding}" for change in self.changes}
        figures["Studies that need no mend"] = self.needing_no_mend
        return {"Verdict": self.verdict, "Held-out patients": self.patients, **figures}


def _change(name: str, sides: ArrayLike, higher_is_better: bool, digits: int) -> Change | None:
    values = np.asarray(sides, float)
    before, after = values[:, np.isfinite(values).all(axis=0)]
    if len(before) < MIN_PAIRS:
        return None
    interval = statistics.bootstrap_interval(lambda cases: (after - before)[cases].mean(), len(before), RESAMPLES)
    return Change(name, float(before.mean()), float(after.mean()), interval, higher_is_better, digits)


def write_report(path: Path, trial: Trial, start: CineManifest, adapted: CineManifest) -> None:
    report = HtmlPage(f"Adapting {start.identity} to this site gave {adapted.identity}")
    for caution in trial.cautions:
        report.text(caution)
    report.heading("Before and after")
    report.text(
        "Before is the starting bundle. After is, for each patient, the one adapted network that was not shown that "
        "patient. The new bundle combines all of its networks, and usually does a little better than one. "
        "Only what your readers drew is compared. EF errors are mean absolute errors, in points. "
        f"A slice needs mending if a ventricle's Dice there is under {GOOD_DICE}, and over {HARMLESS_ML:g} mL is wrong."
    )
    report.table(
        "A change is clear if its 95% bootstrap interval leaves out zero",
        [
            {
                "Figure": change.name,
                "Before": f"{change.before:.{change.digits}f}",
                "After": f"{change.after:.{change.digits}f}",
                "Interval of the change": " to ".join(f"{end:+.{change.digits}f}" for end in change.interval),
                "Finding": change.finding,
            }
            for change in trial.changes
        ],
    )
    _agreement_section(report, trial)
    _margins_section(report, trial, start, adapted)
    report.heading("Cases")
    report.table(
        "Errors are ours less the readers'", [_case_row(*pair) for pair in zip(trial.before, trial.after, strict=True)]
    )
    report.write(path, trial.headline)


def _agreement_section(report: HtmlPage, trial: Trial) -> None:
    sides = {"before": trial.before, "after": trial.after}
    keys = [key for key in PLOTTED if all(len(paired(side, key)[0]) >= MIN_PAIRS for side in sides.values())]
    if not keys:
        return
    figure, axes = panels(2 * len(keys), 4, 2.8)
    rows = []
    for key, pair in zip(keys, zip(axes[::2], axes[1::2], strict=True), strict=True):
        name = f"{CATALOGUE[key].short}, {CATALOGUE[key].unit.symbol}"
        row = {"Measurement": name}
        pair[1].sharey(pair[0])
        for panel, (when, side) in zip(pair, sides.items(), strict=True):
            found = draw_bland_altman(panel, f"{name}: {when}", *paired(side, key))
            row |= {f"Bias {when}": f"{found.bias:+.1f}", f"Error {when}": f"{found.mean_absolute_error:.1f}"}
        rows.append(row)
    report.table("Bias is the mean of ours less the readers', and error its mean absolute value", rows)
    report.figure(figure, "Bland-Altman plots, with the bias and the 95% limits of agreement")


def _margins_section(report: HtmlPage, trial: Trial, start: CineManifest, adapted: CineManifest) -> None:
    report.heading("Margins")
    rows = []
    for key in DEFAULT_MARGINS:
        old = margins_held(key, *paired(trial.before, key), start.margins)
        new = margins_held(key, *paired(trial.after, key), adapted.margins)
        if old and new:
            rows.append(
                {
                    "Measurement": f"{CATALOGUE[key].short}, {CATALOGUE[key].unit.symbol}",
                    "Median margin before": f"±{old.median_reach:.1f}",
                    "It held in": f"{old.held} of {old.cases}",
                    "Median margin after": f"±{new.median_reach:.1f}",
                    "Source": "these cases" if key in trial.refitted else "the starting bundle",
                }
            )
    report.table("A reader's value should fall within the margin nine times in ten", rows)


def _case_row(before: Comparison, after: Comparison) -> dict[str, str]:
    row = {"Case": before.name}
    for when, each in (("before", before), ("after", after)):
        row |= {f"Dice {when}": f"{each.mean('dice'):.3f}", f"LVEF error {when}": f"{each.error('lv_ef_pct'):+.1f}"}
        row[f"To mend {when}"] = str(len(each.to_mend))
    return row
