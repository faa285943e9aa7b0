"""What a draft comes to on one flow plane: outlines, names, curves, numbers and controls."""

from collections.abc import Collection, Iterator, Mapping

from node.exams.canvas import Brief, Field, Graph, Option, Overlay, Row, Table, Tag, Trace, annotation_of
from node.exams.flow.choices import CORRECTION, LEFT_OUT, NAME, UNNAMED, VENC, key_for, kind_of
from node.exams.flow.standing import PlaneNow
from pipeline.flow.catalogue import QP_QS, VALVES
from pipeline.flow.limits import Limits
from pipeline.flow.report import FLOW, VesselFlow
from pipeline.flow.vessels import COLOURS, SHORT
from pipeline.flow.wording import number_of
from pipeline.imaging.annotation import CanvasId
from pipeline.report.model import Report

COLUMNS = ("Forward", "Back", "Net", "%", "cm/s")
NAMES = (*(Option(value=name, text=words) for name, words in SHORT.items()), Option(value=UNNAMED, text="Unnamed"))


def row_of(key: str) -> str:
    """A plane's own fields stand in one row, and so do each vessel's."""
    return key.removesuffix(f".{kind_of(key)}")


def overlay_of(
    now: PlaneNow, before: PlaneNow, used: Collection[str], limits: Limits, report: Report | None
) -> Overlay:
    """`used` holds the `place_key` of each vessel that counts."""
    canvas, flows = CanvasId(FLOW, now.drawn.digest), {each.label: each for each in now.flows(limits)}
    counts = {label: label in flows and flows[label].place_key in used for label in now.traced}
    names = {label: _name(now, label, label in flows and not counts[label]) for label in now.traced}
    first = next((label for label in flows if counts[label]), None)
    phase = next((each.curve.systole + 1 for each in before.traced.values()), 1)
    derived = (
        annotation_of(canvas, frame, 1, label, rings)
        for label, traced in now.traced.items()
        for frame, rings in enumerate(traced.outlines, 1)
    )
    return Overlay(
        **canvas._asdict(),
        derived=tuple(derived) if now.standing.annotations else None,
        tags=tuple(Tag(label=label, text=names[label], counts=counts[label]) for label in now.traced),
        briefs=(
            Brief(phase=phase, slice=1, text=f"{flows[first].net_ml:.0f}", title=f"{names[first]}, net volume in mL"),
        )
        if first
        else (),
        fault=None if now.venc_cm_s else "Enter the VENC to get volumes.",
        fields=tuple(_fields(now, before)),
        graphs=(_graph(now, names, counts),) if now.traced else (),
        tables=(
            Table(title="Flow, mL", columns=COLUMNS, rows=tuple(_rows(flows, names, counts))),
            *_beside_flow(report),
        )
        if flows
        else (),
    )


def _beside_flow(report: Report | None) -> tuple[Table, ...]:
    """The numbers that the flow is checked against or gives, which would else be out of sight."""
    values = report.measurements if report else {}
    rows = []
    for valve, (side, _) in VALVES.items():
        if (stroke := values.get(f"{side}_sv_ml")) is not None:
            leak = (values.get(f"{valve}_regurgitant_{end}") for end in ("ml", "pct"))
            rows.append(
                Row(
                    name=f"{side.upper()}, {valve}",
                    cells=tuple("" if each is None else f"{each:.0f}" for each in (stroke, *leak)),
                )
            )
    ratio = f"Qp:Qs {values[QP_QS]:.2f}" if QP_QS in values else ""
    columns = ("Stroke, mL", "Leak, mL", "%") if rows else ()
    return (Table(title=ratio, columns=columns, rows=tuple(rows)),) if rows or ratio else ()


def _name(now: PlaneNow, label: str, is_idle: bool) -> str:
    name = SHORT[name] if (name := now.name_of(label)) else f"Vessel {number_of(label)}"
    return f"{name}, left out" if now.is_left_out(label) else f"{name}, a repeat" if is_idle else name


def _rows(flows: Mapping[str, VesselFlow], names: Mapping[str, str], counts: Mapping[str, bool]) -> Iterator[Row]:
    for label, each in flows.items():
        values = (each.forward_ml, each.backward_ml, each.net_ml)
        cells = (*(f"{value:.1f}" for value in values), f"{each.regurgitant_pct:.0f}", f"{each.peak_cm_s:.0f}")
        yield Row(name=names[label], cells=cells, label=label, counts=counts[label])
        if other := each.without_correction if each.corrected else each.with_correction:
            cells = (*(f"{value:.1f}" for value in other.model_dump().values()), "", "")
            yield Row(name="if uncorrected" if each.corrected else "if corrected", cells=cells, counts=False)


def _graph(now: PlaneNow, names: Mapping[str, str], counts: Mapping[str, bool]) -> Graph:
    times, corrects = now.drawn.plane.beat.times_ms, now.choice(CORRECTION) is not False
    curves = {label: each.curve.corrected if corrects else each.curve.uncorrected for label, each in now.traced.items()}
    scale = now.venc_cm_s or 100 / max(max(abs(curve).max() for curve in curves.values()), 1e-6)
    traces = (
        Trace(
            name=names[label],
            colour=COLOURS[label],
            values=(scale * curve).round(1).tolist(),
            at=times,
            style="line" if counts[label] else "dashed",
        )
        for label, curve in curves.items()
    )
    up = "Flow, mL/s" if now.venc_cm_s else "Flow, % of the greatest"
    return Graph(title="Flow over the beat", traces=tuple(traces), across="Time, ms", up=up, phases_at=times)


def _fields(now: PlaneNow, before: PlaneNow) -> Iterator[Field]:
    def field(*words: str, **particulars: object) -> Field:
        key = key_for(now.drawn.key, *words)
        return Field.model_validate({"key": key, "row": row_of(key), "standing": before.choice(*words)} | particulars)

    if not now.drawn.plane.venc_cm_s:
        yield field(
            VENC,
            kind="number",
            title="VENC, cm/s",
            help="From the scanner's protocol, and not from the series' description",
        )
    locked = "" if now.drawn.survey.background else "There is too little still tissue."
    yield field(CORRECTION, kind="switch", title="Correct the background", automatic=not locked, locked=locked)
    for label in now.traced:
        automatic = now.automatic_name(label)
        yield field(
            label,
            NAME,
            kind="choice",
            title=f"Vessel {number_of(label)}",
            options=NAMES,
            blank="Automatic",
            automatic=automatic or UNNAMED,
            label=label,
        )
        yield field(label, LEFT_OUT, kind="switch", title="Leave out", automatic=False, label=label)
