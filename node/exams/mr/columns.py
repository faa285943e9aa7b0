"""The columns of a table of MR results that are not measurements."""

from statistics import fmean

from pipeline.cine.result import CineReport
from pipeline.scar.report import WithScar

ALSO_AT_A_GLANCE = (
    "aorta_net_ml",
    "aorta_regurgitant_pct",
    "qp_qs",
    "candidate_scar_pct",
    "native_t1_ms",
    "t2_ms",
    "t2_star_ms",
    "ecv_pct",
)
# Without an orientation, anterior and inferior may be swapped. That leaves these segments, and these pairs, in place.
UNSWAPPED = (14, 16)
WALLS = {"basal_septal": (2, 3), "basal_lateral": (5, 6), "mid_septal": (8, 9), "mid_lateral": (11, 12)}
# By the end of a segment's key.
OF_A_SEGMENT = {
    "ed_mm": ("wall thickness at ED", "mm"),
    "thickening_pct": ("wall thickening", "%"),
    "strain_pct": ("circumferential strain", "%"),
}

LABEL_COLUMNS = (
    ("height_cm", "As recorded, given or corrected. Empty if it was not plausible.", "cm"),
    ("weight_kg", "As recorded, given or corrected. Empty if it was not plausible.", "kg"),
    ("slices", "The number of slices in the stack", ""),
    ("slice_spacing_mm", "The distance from one slice to the next", "mm"),
    ("phases", "The number of phases in the stack", ""),
    ("ed_phase", "The phase that was measured as end-diastole, counting from 1", ""),
    ("es_phase", "The phase that was measured as end-systole, counting from 1", ""),
    ("volumes_complete", "False when part of the heart is missing, so that the volumes are too low", ""),
    ("contours_edited", "True when the contours are not wholly the networks' own", ""),
    ("long_axis_views", "The long-axis views that gave numbers, such as 2ch 3ch 4ch", ""),
    ("base_missing_mm", "How far the stack stops short of the mitral valve, if that makes it incomplete", "mm"),
    ("apex_missing_mm", "How far the stack stops short of the apex, if that makes it incomplete", "mm"),
    ("lv_ef_by_plane_pct", "The LVEF with the slices that the valve plane chooses, if the contours choose others", "%"),
    ("strain_slices", "The number of slices that GCS and GRS come from", ""),
    ("strain_withheld", "Why there is no GCS or GRS", ""),
    (
        "pattern",
        "What the report puts forward: the label that both opinions give, else indeterminate",
        "",
    ),
    ("diagnosis", "The classifier's opinion alone: NOR, DCM, HCM, MINF, RV or indeterminate", ""),
    ("protocol", "The decision protocol's opinion alone", ""),
    ("scar_verdict", "What a reader signed of late enhancement: none, or its pattern. Until then, candidate.", ""),
    ("scar_method", "What decided which of the wall is scar: network, fwhm, or 2sd to 6sd", ""),
    (
        "candidate_scar_pct",
        "scar_pct, until it is signed. Empty with no candidate, which does not clear the heart.",
        "%",
    ),
    *(
        (f"{wall}_{end}", f"The mean {words} of AHA segments {one} and {other}, which needs no orientation", unit)
        for wall, (one, other) in WALLS.items()
        for end, (words, unit) in OF_A_SEGMENT.items()
    ),
)


def labels(result: CineReport) -> dict[str, object]:
    cells: dict[str, object] = {"volumes_complete": result.volumes_complete, "pattern": result.agreed_pattern}
    if result.diagnosis:
        cells["diagnosis"] = result.diagnosis.label
    if result.protocol:
        cells["protocol"] = result.protocol.label
    if result.stack:
        cells |= result.stack.model_dump(include={"slices", "slice_spacing_mm", "phases", "ed_phase", "es_phase"})
    if result.long_axis:
        cells["long_axis_views"] = " ".join(each.view for each in result.long_axis if each.measured)
    if result.valve_plane:
        cells |= result.valve_plane.model_dump(include={"base_missing_mm", "apex_missing_mm", "lv_ef_by_plane_pct"})
    if result.strain:
        cells |= {"strain_slices": len(result.strain.slices), "strain_withheld": result.strain.reason}
    if isinstance(result, WithScar) and (scar := result.scar):
        cells |= {"scar_verdict": "candidate" if scar.candidate else scar.confirmed, "scar_method": scar.method}
        cells["candidate_scar_pct"] = (scar.candidate and result.measurements.get("scar_pct")) or None
    if result.subject:
        cells |= result.subject.model_dump(include={"sex", "height_cm", "weight_kg"})
        cells["contours_edited"] = bool(result.edited)
    return cells | _whatever_the_orientation(result.segments)


def _whatever_the_orientation(segments: dict[str, float]) -> dict[str, object]:
    cells: dict[str, object] = {}
    for end in OF_A_SEGMENT:
        keys = {number: f"segment_{number:02d}_{end}" for number in range(1, 17)}
        cells |= {keys[number]: segments.get(keys[number]) for number in UNSWAPPED}
        for wall, pair in WALLS.items():
            if all(keys[number] in segments for number in pair):
                cells[f"{wall}_{end}"] = round(fmean(segments[keys[number]] for number in pair), 2)
    return cells
