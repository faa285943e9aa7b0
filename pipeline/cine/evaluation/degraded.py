"""`cinenode evaluate qc`: spoils cases on purpose, and counts the wrong LVEFs that quality control catches."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from pipeline.cine.evaluation.cases import evenly, served
from pipeline.cine.labelled.case import LabelledCase
from pipeline.cine.labelled.folders import read_labelled_cases
from pipeline.cine.measurement.measure import measure_volumes
from pipeline.cine.models import load_models
from pipeline.errors import UserError
from pipeline.formats.text import write_csv
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.imaging.label_order import OUR_ORDER, LabelOrder
from pipeline.imaging.series import ImageSeries
from pipeline.inference.selection import Choice

WRONG_EF_POINTS = 8
BLUR_MM, NOISE_SHARES, SHIFTS_MM = (2.5, 4, 6), (0.15, 0.3, 0.5), (15, 30, 45)
APEX_SHARES, BASE_MM = (0.3, 0.45), (10, 20, 30)
BASE, UNSPOILT = "base cut off", "unspoilt"


def degradations(case: LabelledCase, random: np.random.Generator) -> Iterator[tuple[str, float, ImageSeries]]:
    cine, truth = case.cine, Contours(case.cine.geometry, case.masks)
    slices, pixel_mm = truth.lv_slices(Phase.ED), np.array(cine.geometry.pixel_mm)
    yield UNSPOILT, 0, cine
    for sigma in BLUR_MM:
        yield "blur", sigma, replace(cine, pixels=ndimage.gaussian_filter(cine.pixels, (0, 0, *sigma / pixel_mm)))
    blood = np.median(cine.pixels[case.masks == Structure.LV])
    for share in NOISE_SHARES:
        noise = random.standard_normal((2, *cine.pixels.shape), np.float32) * np.float32(share * blood)
        yield "noise", share, replace(cine, pixels=np.hypot(cine.pixels + noise[0], noise[1]))
    for distance in SHIFTS_MM:
        index, angle, pixels = random.choice(slices[1:-1]), random.uniform(0, 2 * np.pi), cine.pixels.copy()
        pixels[:, index] = ndimage.shift(
            pixels[:, index], (0, *distance * np.array([np.sin(angle), np.cos(angle)]) / pixel_mm), order=0
        )
        yield "shifted slice", distance, replace(cine, pixels=pixels)
    order = list(range(cine.pixels.shape[1]))[:: 1 if truth.base_first else -1]
    for share in APEX_SHARES:
        yield "apex cut off", share, _only(cine, order[: order.index(slices[-round(share * len(slices))])])
    for depth in BASE_MM:
        yield BASE, depth, _only(cine, order[order.index(slices[0]) + round(depth / cine.geometry.slice_spacing_mm) :])


def _only(cine: ImageSeries, slices: list[int]) -> ImageSeries:
    kept = sorted(slices)
    return replace(
        cine,
        pixels=cine.pixels[:, kept],
        geometry=cine.geometry.only(kept),
    )


def evaluate_degraded(
    data: Path,
    out: Path,
    bundle: Path | None,
    backend: str,
    most_cases: int | None,
    say: Callable[[str], None],
    order: LabelOrder = OUR_ORDER,
) -> list[dict[str, object]]:
    """Uses the cases that the bundle held out. A refusal counts as neither a wrong number nor a catch."""
    models = load_models(bundle, Choice(backend))
    folders = [data / part for part in ("training", "testing") if (data / part).is_dir()] or [data]
    validation = set(models.manifest.training.get("validation_cases", []))
    everything = read_labelled_cases(folders[0] if validation else folders[-1], order)
    cases = [case for case in everything if case.name in validation] or [
        case for case in everything if not case.learnt_by(models.manifest)
    ]
    if not cases:
        raise UserError(f"The bundle was trained on every case in {data}.")
    random, rows = np.random.default_rng(42), []
    for case in evenly(cases, most_cases):
        say(f"Degrading {case.name}")
        true_ef = measure_volumes(Contours(case.cine.geometry, case.masks))["lv_ef_pct"]
        for kind, level, cine in degradations(case, random):
            findings = served(replace(case, cine=cine), models)
            error = findings.measurements.get("lv_ef_pct", np.nan) - true_ef if findings else np.nan
            reasons = findings.quality.reasons if findings else ("rejected",)
            rows.append(
                {
                    "case": case.name,
                    "kind": kind,
                    "level": level,
                    "lv_ef_error": round(error, 1),
                    "reasons": " ".join(reasons),
                }
            )
    out.mkdir(parents=True, exist_ok=True)
    write_csv(out / "degraded.csv", rows)

    groups = {kind: [row for row in rows if row["kind"] == kind] for kind in dict.fromkeys(row["kind"] for row in rows)}
    groups["all but the base"] = [row for row in rows if row["kind"] not in (BASE, UNSPOILT)]
    return [_summary(str(name), group) for name, group in groups.items()]


def _summary(name: str, rows: list[dict[str, Any]]) -> dict[str, object]:
    wrong = [row for row in rows if abs(row["lv_ef_error"]) > WRONG_EF_POINTS]
    caught = sum(bool(row["reasons"]) for row in wrong)
    return {
        "Degradation": name,
        "Cases": len(rows),
        "Rejected": sum(row["reasons"] == "rejected" for row in rows),
        "Sent to review": sum(row["reasons"] not in ("", "rejected") for row in rows),
        f"LVEF over {WRONG_EF_POINTS} points off": len(wrong),
        "Of those, flagged": f"{caught} ({caught / len(wrong):.0%})" if wrong else "",
    }
