"""Statements that the SR and the pages both make."""

import re
from collections.abc import Sequence

from pipeline.catalogue import MARGINS_EXPLAINED
from pipeline.cine.measurement.catalogue import CATALOGUE, INDEXED, READER_DRAWN
from pipeline.cine.patterns import ABNORMAL_IN_WORDS, Pattern
from pipeline.cine.result import CineReport, TraceStep

PATTERNS_EXPLAINED = f"A pattern is the closest of five, not a diagnosis. The four abnormal ones: {ABNORMAL_IN_WORDS}."
STRAIN_HEADLINE = ("lv_gcs_pct", "lv_grs_pct", "lv_gls_pct")
LONG_AXIS_HEADLINE = ("mapse_mm", "lv_biplane_ef_pct")
READER_HEADLINE = ("la_volume_ml", "ra_area_cm2", "tapse_mm")
QUOTED_WITH_INDEX = ("lv_edv_ml", "rv_edv_ml", "lv_mass_g", "la_volume_ml")


def quoted(result: CineReport, key: str, name: str | None = None) -> str:
    """Such as "LVEDV 150.0 mL or 80.0 mL/m²"."""
    text = f"{name or CATALOGUE[key].short} {CATALOGUE[key].text(result.measurements[key])}"
    if key in QUOTED_WITH_INDEX and (indexed := INDEXED[key]) in result.measurements:
        text += f" or {CATALOGUE[indexed].text(result.measurements[indexed])}"
    return text


def quoted_all(result: CineReport, keys: Sequence[str]) -> list[str]:
    """Of those that were measured."""
    return [quoted(result, key) for key in keys if key in result.measurements]


def listed(items: list[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else items[0]


def speaks_of_pattern(result: CineReport) -> bool:
    """The automatic report says so even if it suggests none."""
    return result.diagnosis is not None if result.is_readers else bool(result.measurements) and not result.partial


def pattern_headline(result: CineReport) -> str:
    if result.diagnosis is None or result.protocol is None:
        return "No pattern is suggested"
    if result.opinions_differ:
        return "The two opinions disagree; neither is put forward"
    words = (result.agreed_pattern or Pattern.INDETERMINATE).words
    return words[0].upper() + words[1:]


def opinions(result: CineReport) -> list[str]:
    diagnosis, protocol = result.diagnosis, result.protocol
    if diagnosis is None or protocol is None:
        return []
    probability = diagnosis.probabilities[diagnosis.most_probable]
    # A hundred hearts cannot support a claim of certainty.
    chance = "over 95%" if probability > 0.95 else f"{probability:.0%}"
    if diagnosis.doubt:
        classifier = f"Classifier: indeterminate; nearest is “{diagnosis.most_probable.words}”. {diagnosis.doubt}"
    else:
        classifier = f"Classifier: {diagnosis.label.words} (probability {chance})."
    return [classifier, f"Protocol: {protocol.label.words} ({_mid_sentence(protocol.rule)})."]


def _mid_sentence(phrase: str) -> str:
    """An abbreviation such as RV keeps its capitals."""
    return phrase[0].lower() + phrase[1:] if re.match(r"[^\W\d][a-z ]", phrase) else phrase


def trace_line(step: TraceStep) -> str:
    definition = CATALOGUE[step.measurement]
    value = "not measured" if step.value is None else definition.text(step.value)
    answer = {True: "yes", False: "no", None: "unknown"}[step.met]
    test = f"{definition.short} {step.comparison} {step.threshold:g} {definition.unit.symbol}".strip()
    question = f"Veto if {test}" if step.veto else test
    return f"{question}? This patient: {value}, so {answer}."


def what_changed(result: CineReport) -> list[str]:
    """The readers' corrections, and what they did to the main numbers."""
    moved = [
        f"{CATALOGUE[key].short} from {CATALOGUE[key].number(before)} to {CATALOGUE[key].text(now)}"
        for key, before in result.automatic_measurements.items()
        if (now := result.measurements.get(key, before)) != before
    ]
    effect = [f"The edited contours took {', '.join(moved)}."] if moved else []
    return [*(result.corrections or []), *effect]


def remarks(result: CineReport) -> list[str]:
    """The notes, without those that `what_changed` or a reader's report gives."""
    said = [
        *(result.corrections or []),
        *(text for each in result.sections for text in each.sentences if result.is_readers),
    ]
    notes = [*result.notes, result.strain.reason if result.strain else None, margins_comparison(result)]
    return [note for note in notes if note and note not in said]


def margins_comparison(result: CineReport) -> str | None:
    """For a result that was stored before there were thresholds, and so has no section for its comparison."""
    if (comparison := result.comparison) is None or comparison.changed is not None:
        return None
    caveat = "" if comparison.same_bundle else " That study was measured with another model bundle."
    since = f"the study of {comparison.study_date:%d %B %Y}"
    if comparison.beyond_margins is None:
        return f"Differences are from {since}. Without margins, none can be called a change.{caveat}"
    if not comparison.beyond_margins:
        return f"Every difference from {since} lies within the margins, so none is called a change.{caveat}"
    changed = [
        f"{CATALOGUE[key].short} has {'risen' if comparison.changes[key] > 0 else 'fallen'}"
        for key in comparison.beyond_margins
    ]
    others = " The other differences lie within them." if len(changed) < len(comparison.changes) else ""
    return f"Since {since}, {listed(changed)}, beyond the margins.{others}{caveat}"


def margins_note(result: CineReport) -> str:
    if not result.margins:
        return "No margins are given, since part of the heart is missing." if result.is_incomplete else ""
    if result.edited:
        return f"{MARGINS_EXPLAINED} It is that of automatic contours, and an edit does not narrow it."
    return MARGINS_EXPLAINED


def speaks_of_technique(result: CineReport) -> bool:
    return not {"technique", "acquisition"} & set(result.left_out or ())


def conventions(result: CineReport) -> list[str]:
    if (stack := result.stack) is None:
        return []
    numbers = ", ".join(str(series.number) for series in result.series if series.used and not series.part)
    cycle = f"{stack.phases} phases" if stack.phases > 2 else "the given ED and ES frames"
    used = (
        f"{f'series {numbers}: ' if numbers else ''}{stack.slices} slices {stack.slice_spacing_mm:g} mm apart, {cycle}"
    )
    body = (
        "BSA is Mosteller's."
        if "bsa_m2" in result.measurements
        else "Height or weight is missing, so nothing is indexed."
    )
    rate = (
        "" if "heart_rate_bpm" in result.measurements else " There is no usable heart rate, and so no cardiac output."
    )
    technique = [
        f"Measured on {used}. ED is phase {stack.ed_phase} and ES is phase {stack.es_phase}.",
        f"Papillary muscles count as cavity. {body}{rate}",
    ]
    return [
        *(technique if speaks_of_technique(result) else []),
        *filter(None, [margins_note(result), result.ranges_note]),
    ]


def strain_methods(result: CineReport) -> list[str]:
    definitions, slices = [], []
    short_axis = {"lv_gcs_pct": "GCS is the mean over the endocardium, mid-wall and epicardium"}
    short_axis["lv_grs_pct"] = "GRS is the wall's thickening"
    if result.strain and (defined := [words for key, words in short_axis.items() if key in result.measurements]):
        both = "both " if len(defined) > 1 else ""
        definitions.append(f"{', and '.join(defined)}, {both}by feature tracking in the short axis.")
        slices.append(f"Slices {listed([str(number) for number in result.strain.slices])} were tracked.")
    if "lv_gls_pct" in result.measurements:
        definitions.append("GLS is the shortening of the endocardium in the long-axis views.")
    if not definitions:
        return []
    if result.strain:
        slices += [f"Slice {each.slice} is left out because {each.reason}." for each in result.strain.left_out]
    caveat = "Values differ between products, so compare them only with this program's. No normal range is given."
    opening = "Strain is the change in length since ED (Lagrangian), and shortening is negative."
    return list(filter(None, [" ".join([opening, *definitions, caveat]), " ".join(slices)]))


def long_axis_methods(result: CineReport) -> list[str]:
    if not result.long_axis:
        return []
    sentences = ["Each view is named by its plane, and is moved to meet the stack, since breath-holds differ."]
    if "mapse_mm" in result.measurements:
        means = (
            "It is the mean"
            if result.is_readers and "lv_gls_pct" not in result.measurements
            else "It and GLS are means"
        )
        sentences.append(f"MAPSE is the mitral annulus's travel towards the apex. {means} over the views.")
    if "lv_biplane_ef_pct" in result.measurements:
        sentences.append("Biplane volumes are by the method of discs, and the report's volumes are the stack's.")
    if any(key in result.measurements for key in READER_DRAWN):
        sentences.append("Atria and TAPSE are as a reader drew them, and LA volume is by biplane area and length.")
    return [" ".join(sentences)]
