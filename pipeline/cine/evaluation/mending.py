"""`cinenode evaluate mending`: a simulated reader clicks on the worst slices of what the cine bundle drew."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy.ndimage import distance_transform_edt

from pipeline.cine.analysis import segment
from pipeline.cine.labelled.case import LabelledCase
from pipeline.cine.labelled.folders import read_labelled_cases
from pipeline.cine.mending.manifest import SHIPPED_BUNDLE
from pipeline.cine.mending.mender import Click, Mender, ventricle_of
from pipeline.cine.models import Models, load_models
from pipeline.errors import Rejection
from pipeline.evaluation.overlap import dice
from pipeline.formats import INFO_FILE, acdc
from pipeline.formats.nifti_grid import FileGrid
from pipeline.formats.nifti_labels import write_labels
from pipeline.formats.text import write_csv
from pipeline.imaging.arrays import Labels, Values
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.inference.selection import Choice

POOLS = (Structure.RV, Structure.LV)
# A slice needs mending if a ventricle's Dice there is under the first, and more than the second is wrongly in or out.
GOOD_DICE, HARMLESS_ML = 0.75, 3.0
MOST_CLICKS_ON_A_FAULT = 3


@dataclass(frozen=True)
class Fault:
    phase: Phase
    index: int
    pool: Structure


@dataclass(frozen=True)
class Trial:
    data: Path
    out: Path
    clicks: int
    bundle: Path | None
    cine_bundle: Path | None
    backend: str
    record: bool


def evaluate_mending(trial: Trial) -> dict[str, object]:
    """Writes each case's masks, and cases.csv."""
    root = trial.data / "testing" if (trial.data / "testing").is_dir() else trial.data
    cases, choice = read_labelled_cases(root), Choice(trial.backend)
    mender, models = Mender.load(trial.bundle, choice), load_models(trial.cine_bundle, choice)
    rows = []
    for case in cases:
        before = _automatic(case, models)
        after, spent = read_with_clicks(case, before, mender, trial.clicks)
        (trial.out / case.name).mkdir(parents=True, exist_ok=True)
        grid = _grid(root / case.name, case)
        for phase in Phase:
            write_labels(trial.out / case.name / f"mask_{phase.name.lower()}.nii.gz", after[phase], grid)
        rows.append({"clicks": spent} | _scores(case, before, "before") | _scores(case, after, "after"))
    write_csv(trial.out / "cases.csv", [{"case": case.name} | row for case, row in zip(cases, rows, strict=True)])
    headline: dict[str, object] = {"Cases": len(cases), "Clicks allowed": trial.clicks, "Back end": models.backend}
    if learnt := sum(case.learnt_by(mender.manifest) or case.learnt_by(models.manifest) for case in cases):
        headline["WARNING"] = f"The bundles were trained on {learnt} of these cases, which flatters every figure"
    headline |= _summary(rows)
    if trial.record:
        mender.manifest.model_copy(update={"accuracy": headline}).write(trial.bundle or SHIPPED_BUNDLE)
    return headline


def read_with_clicks(case: LabelledCase, labels: Labels, mender: Mender, allowed: int) -> tuple[Labels, int]:
    """The labels, and the clicks spent. The true masks only place the clicks: a click that does harm is not undone."""
    labels, pixel_mm = labels.copy(), case.cine.geometry.pixel_mm
    made: dict[Fault, list[Click]] = defaultdict(list)
    for spent in range(allowed):
        fault, click = next(_next_clicks(case, labels, made), (None, None))
        if fault is None or click is None:
            return labels, spent
        made[fault].append(click)
        place = fault.phase, fault.index
        labels[place] = mender.mend(case.cine.pixels[fault.phase], fault.index, labels[place], pixel_mm, made[fault])
    return labels, allowed


def faults(case: LabelledCase, labels: Labels) -> list[Fault]:
    """Those that move a volume most come first."""
    geometry, found = case.cine.geometry, {}
    for phase, index, pool in product(Phase, range(labels.shape[1]), POOLS):
        ours, theirs = labels[phase, index] == pool, case.masks[phase, index] == pool
        pixel_ml = geometry.pixel_area_mm2 * geometry.slab_mm[index] / 1000
        wrong = dice(ours, theirs) < GOOD_DICE and (ours ^ theirs).sum() * pixel_ml > HARMLESS_ML
        if wrong and case.drawn[phase, index, pool]:
            found[Fault(phase, index, pool)] = abs(int(ours.sum()) - int(theirs.sum())) * pixel_ml
    return sorted(found, key=lambda fault: -found[fault])


def _next_clicks(case: LabelledCase, labels: Labels, made: dict[Fault, list[Click]]) -> Iterator[tuple[Fault, Click]]:
    """For each fault that is worth another, a click in the middle of its thickest error."""
    for fault in faults(case, labels):
        ours, theirs = labels[fault.phase, fault.index], case.masks[fault.phase, fault.index] == fault.pool
        errors = ((ours == fault.pool) & ~theirs, (ours != fault.pool) & theirs)
        depths = np.array([distance_transform_edt(error, case.cine.geometry.pixel_mm) for error in errors])
        if len(made[fault]) < MOST_CLICKS_ON_A_FAULT:
            missing, row, column = map(int, np.unravel_index(depths.argmax(), depths.shape))
            if ours[row, column] in (0, *ventricle_of(fault.pool)):
                yield fault, Click(row, column, fault.pool, inside=bool(missing))
            else:
                # The other ventricle is in the way, and must go first.
                yield fault, Click(row, column, Structure(ours[row, column]), inside=False)


def _automatic(case: LabelledCase, models: Models) -> Labels:
    """A refused case starts empty, so that refusing cannot improve a figure."""
    try:
        return segment(case.cine, models).contours.labels[: len(Phase)]
    except Rejection:
        return np.zeros_like(case.masks)


def _grid(folder: Path, case: LabelledCase) -> FileGrid:
    if (folder / INFO_FILE).exists():
        return acdc.read_patient(folder).grid
    geometry = case.cine.geometry
    sizes = (*geometry.pixel_mm[::-1], geometry.slice_spacing_mm, 1)
    return FileGrid.of(nib.Nifti1Image(case.masks[Phase.ED].T, np.diag(sizes)).header, case.name)


def _scores(case: LabelledCase, labels: Labels, when: str) -> dict[str, float]:
    left = faults(case, labels)
    scores: dict[str, float] = {f"slices_to_mend_{when}": len(left)}
    for pool in POOLS:
        ours, theirs = (_ef_pct(case, masks, pool) for masks in (case.where_drawn(labels), case.masks))
        known = all(case.has(pool, phase) for phase in Phase)
        scores[f"{pool.name.lower()}_ef_error_{when}"] = round(abs(ours - theirs), 2) if known else np.nan
    return scores


def _ef_pct(case: LabelledCase, labels: Labels, pool: Structure) -> float:
    ed, es = Contours(case.cine.geometry, labels).volumes_ml(pool)
    return 100 * (1 - es / ed) if ed else 0.0


def _summary(rows: list[dict[str, float]]) -> dict[str, object]:
    def change(column: str) -> list[Values]:
        return [np.array([row[f"{column}_{when}"] for row in rows]) for when in ("before", "after")]

    summary: dict[str, object] = {
        "Clicks spent": sum(row["clicks"] for row in rows),
        "Slices to mend": " to ".join(str(each.sum()) for each in change("slices_to_mend")),
        "Cases with nothing to mend": " to ".join(f"{(each == 0).mean():.0%}" for each in change("slices_to_mend")),
    }
    for pool in POOLS:
        errors = change(f"{pool.name.lower()}_ef_error")
        if np.isfinite(errors).any():
            summary[f"{pool.name}EF error, points"] = " to ".join(f"{np.nanmean(each):.1f}" for each in errors)
    return summary
