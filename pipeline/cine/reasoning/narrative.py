"""Writes the report's paragraph from the measurements."""

from collections.abc import Collection

from pipeline.cine.measurement.catalogue import CATALOGUE
from pipeline.cine.patterns import Pattern
from pipeline.cine.reasoning.grades import wall_is_thick
from pipeline.cine.reasoning.regions import motion_sentence, thickest_sentence
from pipeline.cine.reasoning.ungraded import ungraded_sentences
from pipeline.cine.result import CineReport, Verdict
from pipeline.cine.wording import listed, quoted, quoted_all

SIZES = {Verdict.LOW: "is small", Verdict.NORMAL: "is normal in size", Verdict.HIGH: "is dilated"}
DIMENSIONS = ("lv_edd_mm", "lv_esd_mm", "wall_septal_mm", "wall_lateral_mm")
NO_PATTERN = "None of the four abnormal patterns is seen; they say nothing of tissue."


def write_narrative(result: CineReport) -> str:
    left = [_ventricle(result, "lv", "left"), motion_sentence(result), _wall(result), thickest_sentence(result)]
    parts = [result.caution, *left, _dimensions(result), _ventricle(result, "rv", "right"), margin_sentence(result)]
    return " ".join(filter(None, [*parts, *ungraded_sentences(result), conclusion(result)]))


def fixed_sentences(result: CineReport) -> list[str]:
    """What no other writer may reword, because the audit could not verify it in other words."""
    judged = [motion_sentence(result), thickest_sentence(result), margin_sentence(result)]
    return [*filter(None, judged), *ungraded_sentences(result)]


def margin_sentence(result: CineReport) -> str:
    """Only where a reader would check the contours before reporting what the narrative calls abnormal."""
    names = [
        CATALOGUE[key].short for key, limits in result.crossed_limits.items() if _may_be_normal(result, key, limits)
    ]
    if not names:
        return ""
    crosses = f"margins of {listed(names)} cross" if len(names) > 1 else f"margin of {names[0]} crosses"
    return f"The {crosses} the limit of normal, so an expert's value could fall on either side."


def _may_be_normal(result: CineReport, key: str, crossed: Collection[str]) -> bool:
    """A ventricle that is weak is abnormal whatever its size."""
    is_weak = (grade := result.ef_grade(key[:2])) is not None and grade.is_reduced
    if key.endswith("_ef_pct"):
        return is_weak and "lower" in crossed
    return not is_weak and "upper" in crossed and "_edv_" in key and result.size_verdict(key) is Verdict.HIGH


def conclusion(result: CineReport) -> str:
    diagnosis, protocol = result.diagnosis, result.protocol
    if diagnosis is None or protocol is None:
        return "No pattern is suggested."
    if result.opinions_differ:
        return (
            f"The two opinions disagree: the classifier is closest to “{diagnosis.label.words}” and the protocol to "
            f"“{protocol.label.words}”, so neither is put forward."
        )
    if result.agreed_pattern is Pattern.INDETERMINATE:
        return "The findings do not settle on one pattern, and the result is indeterminate."
    if diagnosis.label is Pattern.NOR:
        return NO_PATTERN
    return f"The closest pattern, by both the classifier and the protocol, is “{diagnosis.label.words}”."


def _ventricle(result: CineReport, side: str, word: str) -> str:
    volumes = f"{quoted(result, f'{side}_edv_ml')}, {quoted(result, f'{side}_esv_ml')}"
    size = result.size_verdict(f"{side}_edv_ml")
    first = f"The {word} ventricle {SIZES[size]} ({volumes})." if size else f"The {word} ventricle measures {volumes}."
    if (ef := result.measurements.get(f"{side}_ef_pct")) is None:
        return first
    name = CATALOGUE[f"{side}_ef_pct"]
    if (grade := result.ef_grade(side)) is None:
        return f"{first} {name.short} is {name.text(ef)}."
    return f"{first} Its systolic function is {grade}, with an {name.short} of {name.text(ef)}."


def _dimensions(result: CineReport) -> str:
    """Their level is found from the base and the apex, so they need a whole ventricle."""
    quotes = quoted_all(result, DIMENSIONS)
    return f"Near its base the LV measures {listed(quotes)}." if quotes and result.volumes_complete else ""


def _wall(result: CineReport) -> str:
    if "lv_mass_g" not in result.measurements:
        return ""
    mass = quoted(result, "lv_mass_g").removeprefix("LV mass ")
    judged = {Verdict.HIGH: "increased at ", Verdict.LOW: "low at ", Verdict.NORMAL: "normal at ", None: ""}
    sentence = f"LV mass is {judged[result.size_verdict('lv_mass_g')]}{mass}"
    if (wall := result.measurements.get("wall_max_mm")) is None:
        return f"{sentence}."
    thickness = CATALOGUE["wall_max_mm"].text(wall)
    if wall_is_thick(result):
        return f"{sentence}, and the wall is thickened, with a maximal wall thickness of {thickness}."
    return f"{sentence}, and the maximal wall thickness is {thickness}."
