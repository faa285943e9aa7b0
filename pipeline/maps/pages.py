"""The maps with their regions, a table of those, and the segments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipeline.cine.measurement.wall import SEGMENTS
from pipeline.imaging.arrays import Floats, Values
from pipeline.imaging.colours import STOPS, ColourScale
from pipeline.maps.catalogue import capital
from pipeline.maps.colours import ink_for, scale_for
from pipeline.maps.derived import segments_in
from pipeline.maps.kinds import title_of
from pipeline.maps.regions import Paths
from pipeline.maps.report import WithMaps
from pipeline.maps.summary import Kind, MapSlice
from pipeline.maps.wording import ECV_KEY, MAPS, UNACCEPTED, segments_key
from pipeline.report.blocks import (
    AMBER,
    WHITE,
    Block,
    Bullseye,
    Columns,
    Key,
    Label,
    Legend,
    Line,
    Mark,
    Page,
    Picture,
    Polygon,
    Style,
    Table,
    Text,
)

ACROSS, LEAST_SIDE_MM, CROP_PIXELS = 4, 110.0, 384
MOST_ON_A_SCREEN = 12
# Of each bullseye's colours.
ENDS = {Kind.NATIVE_T1: (800, 1500), Kind.T2: (30, 80), Kind.T2_STAR: (0, 50)}
ECV_ENDS = (15, 60)
BULLSEYE_RADIUS = 255
METHOD = (
    "The wall is its middle third. A value is the mean of a region's pixels, or for T2* their median, with their "
    "standard deviation. The error is that of the node's own fit, in the median pixel."
)
SEGMENTS_NOTE = (
    "Outer ring: basal. Middle ring: mid-cavity. Inner ring: apical. Each ring is from one slice. A grey segment was "
    "not measured. Lighter is higher, and no colour is a grade."
)


@dataclass(frozen=True, eq=False)
class Shown:
    ms: Floats
    pixel_mm: tuple[float, float]
    outlines: Mapping[str, Paths]


def map_pages(report: WithMaps, shown: Mapping[str, Shown]) -> list[Page]:
    """`shown` is by digest, and lacks the maps whose pixels have been removed."""
    slices = report.map_slices
    if not slices:
        return []
    pictures = [picture_of(each, shown[each.digest]) for each in slices if each.digest in shown]
    blocks = _in_rows(pictures, ACROSS if len(pictures) > 2 else 2)
    labels = dict.fromkeys(title_of(label).split()[0].lower() for each in slices for label in each.regions)
    if labels:
        keys = [Key(title_of(label), ink_for(label), width=6) for label in labels]
        blocks += [*([Legend(keys, 18)] if pictures else []), _table(slices), Text(METHOD, 17, "faint")]
    pages = [Page(MAPS, "Maps", blocks, short=len(slices) <= MOST_ON_A_SCREEN)] if blocks else []
    if wheels := _bullseyes(report):
        is_proposed = any(each.leads_level and each.segments and not each.accepted for each in slices)
        caveat = [Text(f"Some of these regions are {UNACCEPTED}.", ink="alert")] if is_proposed else []
        blocks = [*caveat, *_in_rows(wheels, min(len(wheels), 2)), Text(SEGMENTS_NOTE, 17, "faint")]
        pages.append(Page("map-segments", "Maps by segment", blocks, short=True))
    return pages


def _in_rows(blocks: Sequence[Block], across: int) -> list[Block]:
    padded: list[list[Block]] = [[each] for each in blocks] + [[]] * (-len(blocks) % across)
    return [Columns([None] * across, padded[start : start + across], 16) for start in range(0, len(padded), across)]


def picture_of(own: MapSlice, shown: Shown, with_scale: bool = True) -> Picture:
    outlines = {label: [np.array(path) for path in shown.outlines.get(label, ())] for label in own.regions}
    size = np.multiply(shown.ms.shape, shown.pixel_mm)[::-1]
    points = np.concatenate([path for paths in outlines.values() for path in paths] or [np.array([(0, 0), size])])
    low, high = points.min(axis=0), points.max(axis=0)
    side = max(LEAST_SIDE_MM, float((high - low).max()) * (1.25 if outlines else 1))
    corner = (low + high - side) / 2
    # The nearest pixel, since a blend of two tissues' colours would be a time that neither has.
    places = corner + (np.arange(CROP_PIXELS)[:, None] + 0.5) * side / CROP_PIXELS
    columns, rows = (places // shown.pixel_mm[::-1]).astype(int).T
    padded = np.pad(shown.ms, 1)
    crop = padded[np.clip(rows + 1, 0, len(padded) - 1)][:, np.clip(columns + 1, 0, padded.shape[1] - 1)]
    style: Style = "solid" if own.accepted else "dashed"
    marks: list[Mark] = [
        Line(np.concatenate([path, path[:1]]), ink_for(label), 2, style)
        for label, paths in reversed(outlines.items())
        for path in paths
    ]
    marks += [
        Label(paths[0].mean(axis=0), Text(label.rpartition("_")[2], 16, WHITE, align="center"), halo=True)
        for label, paths in outlines.items()
        if paths and label[-1].isdigit()
    ]
    tag = Text(_title(own), 17, WHITE)
    if own.regions and not own.accepted:
        tag = Text(f"{tag.words}: proposed", 17, AMBER)
    pixels, (left, top) = scale_for(own.kind).coloured(crop), corner.tolist()
    marks += _colour_bar(own.kind, corner, side) if with_scale else []
    return Picture(pixels, marks, tag, _place(own), (left, top, side, side))


def _colour_bar(kind: Kind | None, corner: Values, side: float) -> list[Mark]:
    scale = scale_for(kind)

    def box(first: float, last: float, top: float, bottom: float) -> Values:
        return np.asarray(corner + side * np.array([(first, top), (last, top), (last, bottom), (first, bottom)]))

    edges = np.linspace(0.16, 0.74, len(scale.stops) + 1)
    steps = [Polygon(box(edge, 0.74, 0.945, 0.98), ink) for edge, ink in zip(edges, scale.stops, strict=False)]
    ends = [(0.08, f"{scale.low:g}"), (0.87, f"{scale.high:g} ms")]
    texts = [Label(corner + side * np.array([x, 0.962]), Text(words, 15, WHITE, align="center")) for x, words in ends]
    return [Polygon(box(0, 1, 0.925, 1), "#000000"), *steps, *texts]


def _title(own: MapSlice) -> str:
    return capital(", ".join(filter(None, [own.shows, own.level])))


def _place(own: MapSlice) -> str:
    return f"Series {'?' if own.series is None else own.series}{f', slice {own.number}' if own.number else ''}"


def _table(slices: Sequence[MapSlice]) -> Table:
    rows = []
    for own in slices:
        for label, value in own.regions.items():
            error = "" if value.error_ms is None else f"{value.error_ms:g} ms"
            cells = [_title(own), _place(own), title_of(label), value.text(own.quantity), str(value.pixels), error]
            rows.append([Text(each, 17) for each in cells] + [Text("" if own.accepted else "Proposed", 17, "alert")])
    head = [Text(each, 17, "faint") for each in ("Map", "From", "Region", "Value", "Pixels", "Error of fit", "")]
    return Table([300, 230, 170, 230, 130, 170, None], rows, head)


class Wheel(NamedTuple):
    # That of its finding.
    key: str
    title: str
    # By AHA number: a light ink, and what is written on it.
    segments: dict[int, tuple[str, str]]


def by_segment(report: WithMaps) -> list[Wheel]:
    def wheel(key: str, title: str, values: Mapping[int, float], ends: tuple[int, int], of: Kind) -> Wheel:
        scale = ColourScale(stops=scale_for(of).stops[STOPS // 2 :], low=ends[0], high=ends[1], unit="")
        return Wheel(key, title, {number: (scale.ink(value), f"{value:.0f}") for number, value in values.items()})

    wheels = []
    for kind, ends in ENDS.items():
        values = {number: each.ms for number, each in segments_in(report.map_slices, kind).items()}
        wheels.append(wheel(segments_key(kind), f"{capital(kind.words)} (ms)", values, ends, kind))
    wheels.insert(1, wheel(ECV_KEY, "ECV (%)", report.ecv_segments, ECV_ENDS, Kind.NATIVE_T1))
    return [each for each in wheels if each.segments]


def _bullseyes(report: WithMaps) -> list[Bullseye]:
    numbers = range(1, len(SEGMENTS) + 1)
    return [
        Bullseye(each.title, list(map(each.segments.get, numbers)), radius=BULLSEYE_RADIUS)
        for each in by_segment(report)
    ]
