"""From the drawn planes and the readers' corrections to what the report says of the flow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from config.flow import FlowSettings
from dicom_io.pixel_history import PixelHistory
from node.exams.correction import Correction, joined
from node.exams.flow.choices import NAME, ON, choice_words, drawing_words
from node.exams.flow.drawing import FlowDrawing, Outlines
from node.exams.flow.standing import PlaneNow
from node.exams.function.findings import FunctionFindings
from node.exams.part import Findings, Use
from pipeline.flow.limits import Grading, Limits
from pipeline.flow.repeats import without_repeats
from pipeline.flow.report import FLOW, PlaneSummary, VesselFlow
from pipeline.flow.section import Flows, Unmeasured
from pipeline.flow.vessels import WORDS
from pipeline.flow.wording import series_words
from pipeline.imaging.contours import Phase, Structure


@dataclass(frozen=True, kw_only=True)
class FlowFindings(Findings):
    drawing: FlowDrawing
    flows: Flows
    outlines: Outlines
    # By ventricle, the number of its first slice at ED.
    bases: dict[str, int] = field(default_factory=dict)


def limits_of(settings: FlowSettings) -> Limits:
    valves = {name: getattr(settings, name) for name in ("aortic", "mitral", "pulmonary", "tricuspid")}
    gradings = {name: Grading(each.limits_pct, each.source) for name, each in valves.items() if each.limits_pct}
    return Limits(
        settings.background_pct, settings.oblique_ratio, settings.heart_rate_pct, settings.excess_pct, gradings
    )


def bases_in(function: FunctionFindings) -> dict[str, int]:
    if function.segmented is None:
        return {}
    contours, bases = function.segmented.contours, {}
    for side, structure in (("lv", Structure.LV), ("rv", Structure.RV)):
        if len(slices := contours.areas_mm2(structure)[Phase.ED].nonzero()[0]):
            bases[side] = int(slices[0 if contours.base_first else -1]) + 1
    return bases


def counted(planes: Sequence[PlaneNow], limits: Limits) -> tuple[list[VesselFlow], list[VesselFlow]]:
    """The vessels that count, and their repeats."""
    wanted = [(now, each) for now in planes for each in now.flows(limits) if not now.is_left_out(each.label)]
    named = {each.place_key for now, each in wanted if each.vessel and now.choice(each.label, NAME)}
    return without_repeats([each for _, each in wanted], named)


def findings_of(drawing: FlowDrawing, corrections: Sequence[Correction], limits: Limits) -> FlowFindings:
    planes = [PlaneNow.after(each, corrections) for each in drawing.planes]
    digests = tuple(each.digest for each in drawing.planes)
    own = [each for each in corrections if each.digest in digests]
    # Whoever corrects a result has read what lapsed before it.
    lapsed = corrections[corrections.index(own[-1]) + 1 :] if own else corrections
    who, where = joined(each.author for each in lapsed), joined(each.changes[ON] for each in lapsed)
    vessels, repeats = counted(planes, limits)
    summaries = [
        PlaneSummary(
            key=now.drawn.key, digest=now.drawn.digest, series=now.drawn.source.number, venc_cm_s=now.venc_cm_s
        )
        for now in planes
    ]
    annotations = [each for now in planes for each in now.standing.annotations.values()]
    choices = {key: value for now in planes for key, value in now.standing.choices.items()}
    return FlowFindings(
        drawing=drawing,
        flows=Flows(summaries, vessels, repeats, list(_unmeasured(planes, drawing))),
        outlines={now.drawn.key: {label: each.outlines for label, each in now.traced.items()} for now in planes},
        series=digests,
        contours=tuple(each.model_dump_json() for each in annotations),
        facts=(
            *((each.plane.venc_cm_s, each.plane.beat, each.source.number) for each in drawing.planes),
            *((each.source.number, each.why) for each in drawing.unused),
        ),
        applied=tuple(each.id for each in own),
        changes=choices | ({FLOW: "redrawn"} if annotations else {}),
        credits=tuple(dict.fromkeys(each for now in planes for each in _credits(now))),
        lapses=(f"What {who} did to the flow of {where} has lapsed, because its images have changed.",) if who else (),
        uses=dict(_uses(drawing, vessels, repeats)),
        history=PixelHistory.worst(each.source.history for each in drawing.planes),
    )


def _credits(now: PlaneNow) -> Iterator[tuple[str, str]]:
    standing = now.standing
    yield from (
        (standing.made_by[key].author, choice_words(key, value, now.words)) for key, value in standing.choices.items()
    )
    for place, each in standing.annotations.items():
        if each.paths:
            yield standing.made_by[place].author, drawing_words(each.label, now.words)


def no_venc(now: PlaneNow) -> Unmeasured:
    said = f"The flow of {now.words} has no volumes, because its header gives no VENC that fits its images."
    return Unmeasured(said, "Enter the VENC from the scanner's protocol.")


def no_artery(now: PlaneNow) -> Unmeasured:
    return Unmeasured(f"No artery was found in the flow of {now.words}.", "Add a vessel with a click, if it has one.")


def _unmeasured(planes: Sequence[PlaneNow], drawing: FlowDrawing) -> Iterator[Unmeasured]:
    for now in planes:
        if not now.traced:
            yield no_artery(now)
        elif not now.venc_cm_s and not all(map(now.is_left_out, now.traced)):
            yield no_venc(now)
    for why, is_fault in dict.fromkeys((each.why, each.is_fault) for each in drawing.unused):
        numbers = [each.source.number for each in drawing.unused if each.why == why]
        where = joined(map(series_words, numbers)).replace(", series", ",").replace("and series", "and")
        yield Unmeasured(f"The flow of {where} is not measured, because {why}.", "" if is_fault else None)


def _uses(
    drawing: FlowDrawing, vessels: Sequence[VesselFlow], repeats: Sequence[VesselFlow]
) -> Iterator[tuple[str, Use]]:
    for unused in drawing.unused:
        yield from ((uid, Use(False, f"Left out: {unused.why}.")) for uid in unused.source.series_uids)
    # A series may hold several planes, and is used if any is.
    for drawn in sorted(drawing.planes, key=lambda drawn: any(each.plane == drawn.key for each in vessels)):
        own = [
            f"the {WORDS[each.vessel]}" if each.vessel else "an unnamed vessel"
            for each in vessels
            if each.plane == drawn.key
        ]
        is_repeat = any(each.plane == drawn.key for each in repeats)
        idle = (
            "Left out: it is a repeat of another flow measurement."
            if is_repeat
            else "It is a flow measurement that gives no volumes."
        )
        use = Use(bool(own), f"In flow, it gives {joined(own)}." if own else idle)
        yield from ((uid, use) for uid in drawn.source.series_uids)
