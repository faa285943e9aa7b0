"""The maps in the SR. Each number names its region, since reporting systems import one without its heading."""

from collections.abc import Iterator, Sequence

import highdicom as hd
from pydicom.sr.coding import Code

from dicom_io.write.cine.wall_motion import SEGMENT_CODES
from dicom_io.write.structured_report import (
    CONTAINS,
    HAS_PROPERTIES,
    Group,
    concept,
    group,
    modifier,
    number,
    ours,
    unit_code,
)
from dicom_io.write.writer import Writer, plain
from pipeline.catalogue import Measurement
from pipeline.maps.catalogue import BLOOD_KEYS, CATALOGUE, ECV, HAEMATOCRIT, IRON, LIVER_T2_STAR, capital, keys_of
from pipeline.maps.derived import leading
from pipeline.maps.kinds import BLOOD, LIVER, SEPTUM, WALL, title_of
from pipeline.maps.report import WithMaps
from pipeline.maps.summary import Kind, MapSlice, Value
from pipeline.maps.wording import IRON_WORDS

SITES = {
    SEPTUM: Code("589001", "SCT", "Interventricular septum"),
    WALL: Code("49848007", "SCT", "Left Ventricle Myocardium"),
    BLOOD: Code("87612001", "SCT", "Blood"),
    LIVER: Code("10200004", "SCT", "Liver"),
}
SPREAD, PIXELS = Code("386136009", "SCT", "Standard Deviation"), ours("PIXELS", "Number of pixels")


def map_groups(writer: Writer, report: WithMaps) -> Iterator[Group]:
    if summary := list(_summary(writer, report)):
        grade = report.iron_grade
        code = grade and ours(f"IRON-{grade.name}", capital(IRON_WORDS[grade]))
        yield group(
            "Maps", summary, [hd.sr.CodeContentItem(ours("IRON-GRADE", "Iron"), code, CONTAINS)] if code else []
        )
    for own in report.map_slices:
        regions = [(title_of(label), SITES.get(label), value) for label, value in own.regions.items()]
        regions += [(f"Segment {key}", SEGMENT_CODES[key - 1], value) for key, value in own.segments.items()]
        if regions:
            yield group(
                plain(capital(own.name.removeprefix("the "))), [_region(writer, own, *each) for each in regions]
            )
    if report.ecv_segments:
        sources = [each for each in report.map_slices if each.leads_level and each.kind in BLOOD_KEYS]
        yield group("ECV by segment", [_segment_ecv(writer, *each, sources) for each in report.ecv_segments.items()])


def _summary(writer: Writer, report: WithMaps) -> Iterator[hd.sr.Measurement]:
    leaders = {kind: own for kind in Kind if (own := leading(report.map_slices, kind))}
    sources = {keys_of(kind)[0]: [own] for kind, own in leaders.items()}
    sources |= {BLOOD_KEYS[kind]: [own] for kind, own in leaders.items() if kind in BLOOD_KEYS}
    sources[ECV], sources[HAEMATOCRIT] = [own for kind, own in leaders.items() if kind in BLOOD_KEYS], []
    sources[IRON] = [own for kind, own in leaders.items() if kind is Kind.T2_STAR]
    sources[LIVER_T2_STAR] = [own for own in report.map_slices if own.kind is Kind.T2_STAR and LIVER in own.regions]
    spreads = {keys_of(kind)[0]: _spread(own, own.regions[SEPTUM]) for kind, own in leaders.items()}
    for key, definition in CATALOGUE.items():
        if key in sources and key in report.measurements:
            children = [*_caveat(sources[key]), *spreads.get(key, ())]
            yield number(writer, concept(definition), definition, report.measurements[key], children)


def _caveat(sources: Sequence[MapSlice]) -> list[hd.sr.CodeContentItem]:
    unaccepted = modifier(ours("REGION", "Region"), ours("UNACCEPTED", "Not yet accepted"))
    return [] if all(each.accepted for each in sources) else [unaccepted]


def _definition(own: MapSlice) -> Measurement:
    return CATALOGUE[keys_of(own.kind or Kind.NATIVE_T1)[0]]


def _spread(own: MapSlice, value: Value) -> list[hd.sr.NumContentItem]:
    items = []
    counting = CATALOGUE[keys_of(Kind.T2)[2]]
    for name, definition, amount in ((SPREAD, _definition(own), value.sd_ms), (PIXELS, counting, value.pixels)):
        items.append(hd.sr.NumContentItem(name, amount, unit_code(definition), relationship_type=HAS_PROPERTIES))
        items[-1].MeasuredValueSequence[0].NumericValue = definition.number(amount)
    return items


def _region(writer: Writer, own: MapSlice, title: str, site: Code | None, value: Value) -> hd.sr.Measurement:
    """The standard's codes are kept for the septum, so that no importer takes blood or a segment for it."""
    name = ours(f"ROI-{(own.kind or own.quantity).upper()}".replace("_", "-"), f"{capital(own.shows)}, {title.lower()}")
    children = [*([hd.sr.FindingSite(site)] if site else []), *_caveat([own]), *_spread(own, value)]
    return number(writer, name, _definition(own), value.ms, children)


def _segment_ecv(writer: Writer, segment: int, value: float, sources: Sequence[MapSlice]) -> hd.sr.Measurement:
    children = [hd.sr.FindingSite(SEGMENT_CODES[segment - 1]), *_caveat(sources)]
    return number(writer, ours("ROI-ECV", f"ECV, segment {segment}"), CATALOGUE[ECV], value, children)
