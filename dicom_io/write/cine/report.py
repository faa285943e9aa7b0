"""The content of the cine SR."""

from collections.abc import Iterator, Mapping, Sequence

import highdicom as hd
from pydicom import Dataset
from pydicom.sr.coding import Code

from dicom_io.write.cine.wall_motion import SEGMENT_CODES, wall_motion_items
from dicom_io.write.further import Written
from dicom_io.write.publication import OutputKind, SrTitle
from dicom_io.write.structured_report import (
    HAS_PROPERTIES,
    IMPRESSION,
    Group,
    concept,
    group,
    modifier,
    number,
    ours,
    person_observing,
    statement,
    structured_report,
    unit_code,
    verdict_statements,
)
from dicom_io.write.writer import Output, Writer, new_uid, plain
from pipeline.cine import wording
from pipeline.cine.measurement.catalogue import (
    BIPLANE,
    CATALOGUE,
    GLS_BY_VIEW,
    INDEXED,
    LV_LENGTHS,
    MAPSE_BY_VIEW,
    READER_DRAWN,
    SEGMENT_STRAIN,
    SEGMENT_THICKENING,
    SEGMENT_THICKNESS,
    STRAIN_RATES,
)
from pipeline.cine.result import CineReport, Comparison, RangeCheck, Verdict
from pipeline.imaging.contours import Structure

SERIES_OFFSET = 10
CARDIAC_MRI = Code("241620005", "SCT", "Cardiac MRI")
SITES = {
    Structure.RV: Code("53085002", "SCT", "Right ventricle"),
    Structure.MYOCARDIUM: Code("49848007", "SCT", "Left Ventricle Myocardium"),
    Structure.LV: Code("87878005", "SCT", "Left ventricle"),
}
CYCLE_POINT = Code("272518008", "SCT", "Cardiovascular cycle point")
PHASES = {"ED": Code("416190007", "SCT", "End diastole"), "ES": Code("416430001", "SCT", "End Systole")}
SEGMENT_VOLUMES = {
    Structure.RV: ("rv_edv_ml", "rv_esv_ml"),
    Structure.MYOCARDIUM: ("myocardium_ed_ml", "myocardium_es_ml"),
    Structure.LV: ("lv_edv_ml", "lv_esv_ml"),
}
NORMALITY = {
    Verdict.LOW: Code("371880002", "SCT", "Abnormally Low"),
    Verdict.NORMAL: Code("17621005", "SCT", "Normal"),
    Verdict.HIGH: Code("371879000", "SCT", "Abnormally High"),
}
VENTRICLE = ("ef_pct", "edv_ml", "esv_ml", "sv_ml", "co_l_min", "mass_g", "peak_ejection_ml_s", "peak_filling_ml_s")
LV_WALL = ("lv_edd_mm", "lv_esd_mm", "wall_septal_mm", "wall_lateral_mm", "wall_max_mm", "thickening_pct")
OF_THE_PATIENT = ("heart_rate_bpm", "bsa_m2")
OF_THE_LONG_AXIS = ("lv_gls_pct", "mapse_mm", *LV_LENGTHS, *BIPLANE)
# What a stack that misses part of the heart leaves as it is.
NOT_OF_THE_STACK = {*OF_THE_PATIENT, *OF_THE_LONG_AXIS, *GLS_BY_VIEW.values(), *MAPSE_BY_VIEW.values(), *READER_DRAWN}
VIEW_CODES = {
    "2ch": Code("399232001", "SCT", "Two chamber"),
    "3ch": Code("399339008", "SCT", "Apical long axis"),
    "4ch": Code("399214001", "SCT", "Four chamber"),
}
IMAGE_VIEW, METHOD = Code("111031", "DCM", "Image View"), ours("METHOD", "Method")
SYSTOLE, DIASTOLE = Code("111973004", "SCT", "Systole"), Code("90892000", "SCT", "Diastole")
MEASURED_BY = Code("370129005", "SCT", "Measurement Method")
# What a measurement's code leaves open. Several share a standard code, and these tell them apart.
QUALIFIERS = {
    **dict.fromkeys(BIPLANE, (MEASURED_BY, Code("125207", "DCM", "Method of Disks, Biplane"))),
    **dict.fromkeys(("la_volume_ml", "la_volume_ml_m2"), (MEASURED_BY, Code("125204", "DCM", "Area-Length Biplane"))),
    **{key: (CYCLE_POINT, part) for key, part in zip(STRAIN_RATES, (SYSTOLE, DIASTOLE) * 2, strict=True)},
    **{keys[view]: (IMAGE_VIEW, code) for view, code in VIEW_CODES.items() for keys in (GLS_BY_VIEW, MAPSE_BY_VIEW)},
}
# The code for an excursion does not say of what.
OWN_SITES = dict.fromkeys(("mapse_mm", *MAPSE_BY_VIEW.values()), Code("65197004", "SCT", "Mitral Annulus"))


def cine_report(
    writer: Writer,
    result: CineReport,
    title: SrTitle,
    stacks: Sequence[list[Dataset]],
    segs: Sequence[Dataset],
    further: Mapping[str, Written],
) -> Output:
    changes = wording.what_changed(result)
    # OHIF decides how to show a report by its first group, which must not refer to a segment.
    groups: list[Group] = [group("Summary", statements=[*verdict_statements(writer, changes), *_summary(result)])]
    if result.measurements:
        groups += [*_measurement_groups(writer, result), *_segment_groups(writer, result, stacks, segs)]
    groups += [each for part in further.values() for each in part.groups]
    evidence = [*(image for stack in stacks for image in stack), *segs]
    # The maps may never reach the archive.
    evidence += [each.dataset for part in further.values() for each in part.outputs if each.kind is not OutputKind.MAPS]
    coded = [name for name, part in further.items() if part.groups]
    return structured_report(writer, title, SERIES_OFFSET, CARDIAC_MRI, groups, evidence, coded=coded)


def _summary(result: CineReport) -> Iterator[Dataset]:
    # OHIF prints a "Finding" (DCM 121071) on one line that runs off the screen.
    if not result.is_readers:
        yield statement(IMPRESSION, result.narrative)
    if wording.speaks_of_pattern(result):
        yield statement(ours("PATTERN", "Closest of five patterns"), wording.pattern_headline(result))
    for opinion in wording.opinions(result):
        yield statement(ours("OPINION", "Opinion"), opinion)
    if result.diagnosis:
        evidence = "; ".join(item.text for item in result.diagnosis.evidence)
        yield statement(ours("EVIDENCE", "What weighed most with the classifier"), evidence or "Nothing in particular")
        yield statement(Code("121106", "DCM", "Comment"), wording.PATTERNS_EXPLAINED)
    for note in wording.remarks(result):
        yield statement(Code("121106", "DCM", "Comment"), note)
    for convention in (
        *wording.conventions(result),
        *wording.strain_methods(result),
        *wording.long_axis_methods(result),
    ):
        yield statement(METHOD, convention)


def _measurement_groups(writer: Writer, result: CineReport) -> Iterator[Group]:
    def numbers(keys: Sequence[str]) -> list[hd.sr.Measurement]:
        return [_measured(writer, result, key) for key in keys if key in result.measurements]

    for side, structure, extra in (("lv", Structure.LV, LV_WALL), ("rv", Structure.RV, ())):
        keys = [
            twin for quantity in VENTRICLE for twin in (f"{side}_{quantity}", INDEXED.get(f"{side}_{quantity}", ""))
        ]
        if items := list(_with_margins(writer, result, [*keys, *extra])):
            yield group(SITES[structure].meaning, [], items, SITES[structure])
    if strain := numbers(("lv_gcs_pct", "lv_grs_pct", *STRAIN_RATES)):
        yield group("Short-axis strain", strain, site=SITES[Structure.LV])
    if long_axis := numbers(OF_THE_LONG_AXIS):
        yield group("Long axis", long_axis, site=SITES[Structure.LV])
    for each in result.long_axis:
        if of_view := numbers((GLS_BY_VIEW[each.view], MAPSE_BY_VIEW[each.view])):
            yield group(each.view.words.capitalize(), of_view, site=SITES[Structure.LV])
    if drawn := numbers(READER_DRAWN):
        yield group("Atria and TAPSE, drawn by a reader", drawn)
    if body := numbers(OF_THE_PATIENT):
        yield group("Patient", body)
    if comparison := result.comparison:
        differences = [_difference(writer, comparison, key) for key in comparison.changes]
        yield group(f"Difference since {comparison.study_date:%d %B %Y}", differences)
    regional = [
        _measured(writer, result, key, site=site)
        for keys in (SEGMENT_THICKNESS, SEGMENT_THICKENING, SEGMENT_STRAIN)
        for key, site in zip(keys, SEGMENT_CODES, strict=False)
        if key in result.measurements
    ]
    if regional:
        yield group("AHA segments", regional)
    if motion := list(wall_motion_items(result)):
        yield group("Wall motion", statements=motion, site=SITES[Structure.LV])


def _with_margins(writer: Writer, result: CineReport, keys: Sequence[str]) -> Iterator[Dataset]:
    """OHIF shows nothing that hangs under a number, so each margin also follows its number in words."""
    for key in keys:
        if key in result.measurements:
            yield from _measured(writer, result, key)
        if margin := result.margins.get(key):
            definition = CATALOGUE[key]
            words = f"{definition.short} {definition.span(margin)} {definition.unit.symbol}"
            yield statement(ours("MARGIN", "Margin"), words)


def _difference(writer: Writer, comparison: Comparison, key: str) -> hd.sr.Measurement:
    definition = CATALOGUE.get(key) or writer.publication.catalogue[key]
    if key in comparison.called_changes:
        standing = ours("BEYOND", f"A change, beyond the {comparison.judged_by}")
    else:
        standing = ours("WITHIN", "Not called a change")
    name = ours(f"D-{definition.code.value}"[:16], f"Difference in {definition.short}")
    return number(writer, name, definition, comparison.changes[key], [modifier(ours("CHANGE", "Change"), standing)])


def _segment_groups(
    writer: Writer, result: CineReport, stacks: Sequence[list[Dataset]], segs: Sequence[Dataset]
) -> Iterator[Group]:
    for phase, (short, seg, stack) in enumerate(zip(PHASES, segs, stacks, strict=False)):
        for structure, keys in SEGMENT_VOLUMES.items():
            definition, value = CATALOGUE[keys[phase]], result.measurements.get(keys[phase])
            if not value:
                continue
            modifiers: list[hd.sr.ContentItem] = [modifier(CYCLE_POINT, PHASES[short]), *_incomplete(result)]
            if any((edit.phase, edit.structure) == (short, structure.name) for edit in result.edited):
                modifiers += person_observing(result)
            yield hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
                tracking_identifier=hd.sr.TrackingIdentifier(
                    uid=new_uid(), identifier=f"{SITES[structure].meaning} at {short}"
                ),
                referenced_segment=hd.sr.ReferencedSegment(
                    seg.SOPClassUID,
                    seg.SOPInstanceUID,
                    int(structure),
                    source_series=hd.sr.SourceSeriesForSegmentation(stack[0].SeriesInstanceUID),
                ),
                finding_sites=[hd.sr.FindingSite(SITES[structure])],
                measurements=[number(writer, Code("118565006", "SCT", "Volume"), definition, value, modifiers)],
            )


def _incomplete(result: CineReport) -> list[hd.sr.CodeContentItem]:
    coverage = modifier(ours("COVERAGE", "Coverage"), ours("INCOMPLETE", "INCOMPLETE: part of the heart is missing"))
    return [] if result.volumes_complete else [coverage]


def _measured(writer: Writer, result: CineReport, key: str, site: Code | None = None) -> hd.sr.Measurement:
    definition, check = CATALOGUE[key], result.range_check(key)
    modifiers: list[hd.sr.ContentItem] = [] if key in NOT_OF_THE_STACK else [*_incomplete(result)]
    if key in READER_DRAWN:
        modifiers += person_observing(result)
    if key in QUALIFIERS:
        modifiers.append(modifier(*QUALIFIERS[key]))
    site = site or OWN_SITES.get(key)
    return number(
        writer,
        concept(definition),
        definition,
        result.measurements[key],
        modifiers,
        result.margins.get(key),
        properties=check and _normal_range(result, key, check),
        finding_sites=[hd.sr.FindingSite(site)] if site else None,
    )


def _normal_range(result: CineReport, key: str, check: RangeCheck) -> hd.sr.MeasurementProperties:
    limits = (
        (Code("385524004", "SCT", "Normal Range Lower Limit"), check.low),
        (Code("371933006", "SCT", "Normal Range Upper Limit"), check.high),
    )
    unit = unit_code(CATALOGUE[key])
    values = [hd.sr.NumContentItem(name, limit, unit, relationship_type=HAS_PROPERTIES) for name, limit in limits]
    ranges = hd.sr.NormalRangeProperties(values, authority=plain(result.ranges_note))
    return hd.sr.MeasurementProperties(normality=NORMALITY[check.verdict], normal_range_properties=ranges)
