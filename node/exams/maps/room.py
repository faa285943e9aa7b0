"""The maps as the reading room shows them."""

from collections.abc import Iterator, Mapping

import numpy as np

from node.exams import canvas
from node.exams.bullseye import Bullseye
from node.exams.canvas import Adder, Box, Canvas, Companion, Field, Graph, Group, Label, Option, Overlay, Trace
from node.exams.correction import Standing
from node.exams.maps import choices
from node.exams.maps.choices import MAPS, as_seen, key_of
from node.exams.maps.drawing import ERROR, IMAGES, DrawnMaps
from node.exams.segments import aha_segment
from pipeline.cine.measurement.wall import SEGMENTS
from pipeline.imaging.annotation import Annotation, CanvasId
from pipeline.imaging.colours import EMBER, ColourScale
from pipeline.imaging.series import ImageSeries
from pipeline.maps.catalogue import capital
from pipeline.maps.colours import ink_for, scale_for
from pipeline.maps.fitting import Curve
from pipeline.maps.kinds import ADDED, BLOOD, LIVER, SEPTUM, WALL, Contrast, Level, Quantity, title_of
from pipeline.maps.pages import by_segment
from pipeline.maps.reading import Judged
from pipeline.maps.regions import Paths
from pipeline.maps.report import WithMaps
from pipeline.maps.scan import Map
from pipeline.maps.summary import Kind, name_for

HEADING, HAEMATOCRIT_ROW = "Maps", "haematocrit"
HEART_MARGIN_MM = 8
ERROR_REACH_MS = {Quantity.T1: 200, Quantity.T2: 20, Quantity.T2_STAR: 20}
SHORT = {Kind.NATIVE_T1: "T1", Kind.POST_T1: "Post T1"}
CONTRASTS = {Contrast.NATIVE: "Native", Contrast.POST: "After contrast"}
ADDERS = (
    Adder(title="Add a region", key="Shift+C", labels=ADDED, radius_mm=4),
    Adder(title="Add the liver", key="Shift+V", labels=(LIVER,), radius_mm=10),
)


def name_of(own: Judged) -> str:
    about = own.outlined.on.about
    return name_for(own.kind, about.quantity, about.series, own.number)


def _labels(quantity: Quantity) -> list[Label]:
    def label(name: str, **particulars: object) -> Label:
        shared = {"title": title_of(name), "words": title_of(name).lower(), "colour": ink_for(name)}
        return Label(name=name, moves_whole=True, brushed=True, **shared | particulars)

    return [
        label(SEPTUM),
        label(WALL, help="Choose the middle third of the wall, which gives the segments"),
        *([label(BLOOD, words="blood pool")] if quantity is Quantity.T1 else []),
        *(label(name, spare=True, readers_own=True) for name in (LIVER, *ADDED)),
    ]


def _annotations(digest: str, outlines: Mapping[str, Paths]) -> list[Annotation]:
    return [canvas.annotation_of(CanvasId(MAPS, digest), 1, 1, *each) for each in outlines.items()]


def canvases(drawing: DrawnMaps, judged: Mapping[str, Judged], standing: Standing) -> list[Canvas]:
    large, beside = [], []
    for digest, own in judged.items():
        on, proposal, series = own.outlined.on, own.outlined.proposal, drawing.maps[digest].series
        labels, companions = _labels(on.about.quantity), list(_beside(on, series))
        beside += [each for _, each in companions]
        placed: dict[str, object] = {}
        if wall := (proposal.outlines or proposal.guesses).get(WALL):
            low, high = np.min(wall[0], axis=0) - HEART_MARGIN_MM, np.max(wall[0], axis=0) + HEART_MARGIN_MM
            placed["focus"] = Box(x=(low[0], high[0]), y=(low[1], high[1]))
        short = SHORT.get(own.kind, on.about.quantity.symbol) if own.kind else "T1"
        large.append(
            Canvas.of(
                MAPS,
                series[digest],
                capital(name_of(own).removeprefix("the ").replace(" map of", " ·")),
                labels,
                _annotations(digest, proposal.outlines),
                digest=digest,
                name=f"{short} {own.outlined.level or own.number or ''}".strip(),
                heading=HEADING,
                scale=scale_for(own.kind),
                companions=[each for each, _ in companions],
                groups=[Group(title="Heart", labels=tuple(each.name for each in labels if not each.spare), key="L")],
                adders=ADDERS,
                guesses=_annotations(digest, proposal.guesses),
                mended=[each for each in standing.annotations.values() if each.digest == digest],
                legend="The septum, in ms. ✓ accepted, ? not yet, ✕ left out.",
                **placed,
            )
        )
    return [*large, *beside]


def _beside(on: Map, series: Mapping[str, ImageSeries]) -> Iterator[tuple[Companion, Canvas]]:
    reach = ERROR_REACH_MS[on.about.quantity]
    error = ColourScale(stops=EMBER, low=0, high=reach, unit="ms", decimals=1, blank=0)
    # Playing the images shows any movement between them.
    brightest = on.samples.brightest + 1 if on.samples else 1
    for key, title, phase, scale in ((IMAGES, "Images", brightest, None), (ERROR, "Error of fit", 1, error)):
        if own := series.get(digest := on.digest + key):
            windows = canvas.windows_for(own, own.pixels[phase - 1])
            yield (
                Companion.of(CanvasId(MAPS, digest), title, own, series[on.digest], phase=phase),
                Canvas.of(
                    MAPS, own, title, windows=windows, digest=digest, heading=HEADING, scale=scale, only_beside=True
                ),
            )


def haematocrit_field(standing: Standing) -> Field:
    return Field(
        key=choices.HAEMATOCRIT,
        kind="number",
        title="Haematocrit, %",
        row=HAEMATOCRIT_ROW,
        part=MAPS,
        standing=standing.choices.get(choices.HAEMATOCRIT),
        help="From a blood sample of the day. ECV is given only once it is entered.",
    )


def _fields(own: Judged, standing: Standing) -> Iterator[Field]:
    outlined, digest = own.outlined, own.outlined.on.digest

    def field(what: str, kind: str, title: str, row: str, **particulars: object) -> Field:
        key = key_of(digest, what)
        return Field(key=key, kind=kind, title=title, row=row, standing=standing.choices.get(key), **particulars)

    if outlined.values:
        yield field(choices.ACCEPTED, "switch", "Regions accepted", "verdict", on=as_seen(digest, outlined.outlines))
    yield field(choices.LEFT_OUT, "switch", "Leave this map out", "verdict")
    levels, found = [Option(value=each, text=each.capitalize()) for each in Level], outlined.proposal.level
    blank = f"{found.capitalize()}, by the cine" if found else "Not known"
    yield field(choices.LEVEL, "choice", "Level", "kind", options=levels, automatic=found, blank=blank)
    if outlined.on.about.quantity is Quantity.T1:
        options, seems = [Option(value=key, text=text) for key, text in CONTRASTS.items()], outlined.contrast
        blank = f"{CONTRASTS[seems]}, by its values" if seems else "Not known"
        yield field(choices.CONTRAST, "choice", "Contrast", "kind", options=options, automatic=seems, blank=blank)


def overlay(own: Judged, standing: Standing, is_left_out: bool) -> Overlay:
    outlined, quantity = own.outlined, own.outlined.on.about.quantity
    values, counts, digits = outlined.values, own.accepted and not is_left_out, quantity.digits
    rows = [
        canvas.Row(
            name=title_of(label),
            cells=(value.text(quantity), str(value.pixels), "" if value.error_ms is None else f"{value.error_ms:g}"),
            label=label,
            counts=not is_left_out,
        )
        for label, value in values.items()
    ]
    # The wall's value would be written over the septum's.
    texts = {label: f"{value.ms:.{digits}f}" for label, value in values.items() if label != WALL}
    sign, state = ("✕", "Left out") if is_left_out else ("✓", "Accepted") if counts else ("?", "Not yet accepted")
    brief = canvas.Brief(phase=1, slice=1, text=f"{texts.get(SEPTUM, '')} {sign}".strip(), title=state)
    why_none = f"{outlined.proposal.why_not} No region is proposed." if outlined.proposal.why_not else None
    return Overlay(
        part=MAPS,
        digest=outlined.on.digest,
        briefs=[brief] if values or is_left_out else [],
        fault=None if outlined.outlines else why_none,
        tags=[canvas.Tag(label=label, text=texts.get(label, ""), counts=counts) for label in outlined.outlines],
        fields=list(_fields(own, standing)),
        graphs=[_graph(label, curve, quantity) for label, curve in outlined.curves.items()],
        tables=[canvas.Table(title=state, columns=(quantity.symbol, "Pixels", "Error"), rows=rows)] if rows else [],
    )


def _graph(label: str, curve: Curve, quantity: Quantity) -> Graph:
    ink = ink_for(label)
    points = [
        ("", "dots", curve.times_ms[curve.used], curve.signal[curve.used]),
        ("Not fitted", "circles", curve.times_ms[~curve.used], curve.signal[~curve.used]),
        (f"Fit of the mean signal: {curve.ms or 0:.{quantity.digits}f} ms", "line", curve.line_ms, curve.line),
    ]
    traces = [
        Trace(name=name, colour=ink, style=style, at=times.round(2).tolist(), values=signal.round(1).tolist())
        for name, style, times, signal in points
        if len(times)
    ]
    across = "Inversion time, ms" if quantity is Quantity.T1 else "Echo time, ms"
    return Graph(title=title_of(label), traces=traces, across=across, up="Signal", label=label)


def bullseyes(report: WithMaps) -> list[Bullseye]:
    found = []
    for each in by_segment(report):
        shown = {number: {"text": text, "colour": ink} for number, (ink, text) in each.segments.items()}
        segments = [aha_segment(number, **shown.get(number, {})) for number in range(1, len(SEGMENTS) + 1)]
        found.append(Bullseye(key=each.key, section=MAPS, title=each.title, segments=segments))
    return found
