"""`cinenode evaluate mending`: a simulated reader clicks on the worst slices of what the cine bundle drew."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import nibabel as nib
import numpy as np
from scipy.ndimage import distance_transform_edt

from pipeline.bundles import read_manifest
from pipeline.cine.analysis import segment
from pipeline.cine.labelled.case import LabelledCase
from pipeline.cine.labelled.faults import POOLS, Fault, faults
from pipeline.cine.labelled.folders import read_labelled_cases
from pipeline.cine.mending.manifest import SHIPPED_BUNDLE, MendingManifest
from pipeline.cine.mending.mender import Click, ventricle_of
from pipeline.cine.models import Models, load_models
from pipeline.errors import Rejection
from pipeline.formats import INFO_FILE, acdc
from pipeline.formats.nifti_grid import FileGrid
from pipeline.formats.nifti_labels import write_labels
from pipeline.formats.text import write_csv
from pipeline.imaging.arrays import Labels, Values
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.imaging.series import ImageSeries
from pipeline.inference.selection import Choice

MOST_CLICKS_ON_A_FAULT = 3


@dataclass(frozen=True)
class Trial:
    data: Path
    out: Path
    clicks: int
    bundle: Path | None
    cine_bundle: Path | None
    backend: str
    record: bool


class Room(Protocol):
    """The reading room, with one case open."""

    @property
    def labels(self) -> Labels: ...

    def click(self, phase: Phase, index: int, click: Click) -> None: ...


def evaluate_mending(trial: Trial, open_room: Callable[[ImageSeries, Contours], Room]) -> dict[str, object]:
    """Writes each case's masks, and cases.csv."""
    root = trial.data / "testing" if (trial.data / "testing").is_dir() else trial.data
    cases, manifest = read_labelled_cases(root), read_manifest(MendingManifest, trial.bundle or SHIPPED_BUNDLE)
    models = load_models(trial.cine_bundle, Choice(trial.backend))
    rows = []
    for case in cases:
        before = _automatic(case, models)
        room = open_room(case.cine, Contours(case.cine.geometry, before))
        spent, after = spend_clicks(case, room, trial.clicks), room.labels
        (trial.out / case.name).mkdir(parents=True, exist_ok=True)
        grid = _grid(root / case.name, case)
        for phase in Phase:
            write_labels(trial.out / case.name / f"mask_{phase.name.lower()}.nii.gz", after[phase], grid)
        rows.append({"clicks": spent} | _scores(case, before, "before") | _scores(case, after, "after"))
    write_csv(trial.out / "cases.csv", [{"case": case.name} | row for case, row in zip(cases, rows, strict=True)])
    headline: dict[str, object] = {"Cases": len(cases), "Clicks allowed": trial.clicks, "Back end": models.backend}
    if learnt := sum(case.learnt_by(manifest) or case.learnt_by(models.manifest) for case in cases):
        headline["WARNING"] = f"The bundles were trained on {learnt} of these cases, which flatters every figure"
    headline |= _summary(rows)
    if trial.record:
        manifest.model_copy(update={"accuracy": headline}).write(trial.bundle or SHIPPED_BUNDLE)
    return headline


def spend_clicks(case: LabelledCase, room: Room, allowed: int) -> int:
    """Gives how many. The true masks only place the clicks: a click that does harm is not undone."""
    made = Counter[Fault]()
    while made.total() < allowed and (found := next(_next_clicks(case, room.labels, made), None)):
        fault, click = found
        made[fault] += 1
        room.click(fault.phase, fault.index, click)
    return made.total()


def _next_clicks(case: LabelledCase, labels: Labels, made: Counter[Fault]) -> Iterator[tuple[Fault, Click]]:
    """For each fault that is worth another, a click in the middle of its thickest error."""
    for fault in faults(case, labels):
        ours, theirs = labels[fault.phase, fault.index], case.masks[fault.phase, fault.index] == fault.pool
        errors = ((ours == fault.pool) & ~theirs, (ours != fault.pool) & theirs)
        depths = np.array([distance_transform_edt(error, case.cine.geometry.pixel_mm) for error in errors])
        if made[fault] < MOST_CLICKS_ON_A_FAULT:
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
