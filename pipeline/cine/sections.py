"""The sections of a cine report, in the order of SCMR's reporting guideline. They are worded from its fields alone."""

from collections.abc import Iterator

from pipeline.cine import wording
from pipeline.cine.long_axis.summary import ViewSummary
from pipeline.cine.measurement.catalogue import CATALOGUE, GLS_BY_VIEW, INDEXED, MAPSE_BY_VIEW, VIEWS
from pipeline.cine.quality.notes import STROKES_DIFFER
from pipeline.cine.reasoning.grades import wall_is_thick
from pipeline.cine.reasoning.narrative import SIZES, conclusion
from pipeline.cine.reasoning.regions import motion_sentence, thickest_place
from pipeline.cine.result import CineReport, Verdict
from pipeline.cine.wording import listed
from pipeline.report.model import TITLES, Finding, Section

MASSES = {Verdict.LOW: "low", Verdict.NORMAL: "normal", Verdict.HIGH: "increased"}
STRAINS = {"circumferential": "lv_gcs_pct", "radial": "lv_grs_pct", "longitudinal": "lv_gls_pct"}
OF_THE_VIEWS = ("atria", "long_axis")
# A reader may comment on these even where nothing was found.
ALWAYS = ("technique", "lv", "rv", "atria", "other")
# A finding's key, and its text, which is empty if there is nothing to say.
Said = Iterator[tuple[str, str]]


def worded(result: CineReport) -> CineReport:
    """Its own sections are made afresh. Any others stay."""
    if result.stack is None:
        return result
    said = {
        "technique": _technique(result),
        "lv": _left_ventricle(result),
        "rv": _right_ventricle(result),
        "atria": _atria(result),
        "strain": _strain(result),
        "long_axis": _long_axis(result),
        "other": iter([("stroke_volumes", STROKES_DIFFER if STROKES_DIFFER in result.notes else "")]),
        "pattern": iter([("closest_pattern", conclusion(result) if result.diagnosis else "")]),
    }
    if by_margins := wording.margins_comparison(result):
        said["comparison"] = iter([("change", by_margins)])
    result = result.model_copy(update={"sections": [each for each in result.sections if each.key not in said]})
    for key, sentences in said.items():
        findings = [Finding(key=name, text=text) for name, text in sentences if text]
        if findings or key in ALWAYS:
            part = "long_axis" if key in OF_THE_VIEWS else "function"
            result = result.with_section(Section(key=key, part=part, title=TITLES[key], findings=findings))
    return result


def _value(result: CineReport, key: str) -> str:
    """Such as "150 mL or 80 mL/m²". Empty if it was not measured."""
    values = result.measurements
    twins = [each for each in (key, INDEXED.get(key) if key in wording.QUOTED_WITH_INDEX else None) if each in values]
    return " or ".join(CATALOGUE[each].whole(values[each]) for each in twins if each)


def _stated(result: CineReport, key: str, name: str | None = None) -> str:
    return f"{name or CATALOGUE[key].short} is {value}." if (value := _value(result, key)) else ""


def _technique(result: CineReport) -> Said:
    assert result.stack
    views = [VIEWS[each.view].removesuffix("chamber") for each in result.long_axis]
    long_axis = f", and in the {listed(views)}chamber view{'s' if len(views) > 1 else ''}" if views else ""
    yield "acquisition", f"Cine MRI in {result.stack.slices} short-axis slices{long_axis}."


def _ventricle(result: CineReport, side: str) -> Said:
    name, edv, ef = side.upper(), f"{side}_edv_ml", f"{side}_ef_pct"
    size, grade = result.size_verdict(edv), result.ef_grade(side)
    yield (
        f"{side}_size",
        f"The {name} {SIZES[size]} ({name}EDV {_value(result, edv)})." if size else _stated(result, edv),
    )
    graded = f"{name} systolic function is {grade} ({name}EF {_value(result, ef)})."
    yield f"{side}_function", graded if grade else _stated(result, ef)


def _left_ventricle(result: CineReport) -> Said:
    yield from _ventricle(result, "lv")
    yield "wall_motion", motion_sentence(result)
    mass = result.size_verdict("lv_mass_g")
    judged = mass and f"LV mass is {MASSES[mass]} ({_value(result, 'lv_mass_g')})."
    yield "lv_mass", judged or _stated(result, "lv_mass_g")
    if (thickness := _value(result, "wall_max_mm")) and wall_is_thick(result):
        place = thickest_place(result)
        yield "lv_wall", f"The wall is thickened, up to {thickness}{f' in the {place}' if place else ''}."
    elif thickness:
        yield "lv_wall", f"The wall is up to {thickness} thick."


def _right_ventricle(result: CineReport) -> Said:
    yield from _ventricle(result, "rv")
    yield "tapse", _stated(result, "tapse_mm")


def _atria(result: CineReport) -> Said:
    areas = (_stated(result, f"la_area_{view}_cm2", f"LA area in the {VIEWS[view]} view") for view in ("2ch", "4ch"))
    yield "left_atrium", _stated(result, "la_volume_ml") or " ".join(filter(None, areas))
    yield "right_atrium", _stated(result, "ra_area_cm2")


def _strain(result: CineReport) -> Said:
    for direction, key in STRAINS.items():
        yield f"{direction}_strain", _stated(result, key, CATALOGUE[key].name)


def _long_axis(result: CineReport) -> Said:
    yield "mapse", _stated(result, "mapse_mm")
    yield "biplane", _stated(result, "lv_biplane_ef_pct", "Biplane LVEF")
    for each in result.long_axis:
        yield f"view_{each.view}", _view(result, each)


def _view(result: CineReport, summary: ViewSummary) -> str:
    keys = {"GLS": GLS_BY_VIEW[summary.view], "MAPSE": MAPSE_BY_VIEW[summary.view]}
    values = [f"{name} {value}" for name, key in keys.items() if (value := _value(result, key))]
    return f"The {summary.view.words} gives {listed(values)}." if values else f"The {summary.view.words} is shown."


def impression_start(result: CineReport) -> str:
    """It has no numbers, so no later mend can make it contradict the table."""
    said = {each.key: each.text for section in result.sections for each in section.findings}
    left, right = (_in_brief(result, side) for side in ("lv", "rv"))
    normal = [f"The {side} is normal in size, with preserved systolic function." for side in ("LV", "RV")]
    if [left, right] == normal:
        left, right = "Both ventricles are normal in size, with preserved systolic function.", ""
    motion = said.get("wall_motion", "")
    sentences = [
        "The images do not cover the whole heart." if result.is_incomplete else "",
        left,
        "" if any(map(str.isdigit, motion)) else motion,
        "The LV wall is thickened." if wall_is_thick(result) else "",
        "LV mass is increased." if result.size_verdict("lv_mass_g") is Verdict.HIGH else "",
        right,
    ]
    return " ".join(filter(None, sentences))


def _in_brief(result: CineReport, side: str) -> str:
    name, size, grade = side.upper(), result.size_verdict(f"{side}_edv_ml"), result.ef_grade(side)
    if size:
        return f"The {name} {SIZES[size]}{f', with {grade} systolic function' if grade else ''}."
    return f"{name} systolic function is {grade}." if grade else ""
