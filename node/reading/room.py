"""What the reading room's page is given: a proposal in words and numbers, and the pixels to draw on."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from node.exams.abilities import Chooses, Editable, Plays, Suggests, Tracks
from node.exams.correction import InvalidChange
from node.exams.editor import Draft, OnOffer, Remark, check_frame
from node.exams.gestures import Answer, Gesture
from node.exams.part import Examination, digest_of
from node.exams.tracking import Tracking
from node.reading.abridging import offered
from node.reading.messages import Preview, Scene
from node.reading.opened import Opened, check_known
from node.reading.proposal import Proposal
from node.reading.sheet import sheet_of
from node.reading.trend import trend_of
from pipeline.errors import Rejection
from pipeline.imaging.annotation import CanvasId
from pipeline.imaging.series import ImageSeries

_CHOICES = TypeAdapter(dict[str, Any])


def for_page(
    proposal: Proposal, changes: Mapping[str, Any], offer: OnOffer, known_scene: str, impression: str = ""
) -> Preview:
    report = proposal.examined.report if proposal.examined else None
    editors = () if proposal.is_uncontoured else proposal.editors
    short_forms, spelt_out = {"drawn", "traced"}, None
    if changes.keys() & short_forms:
        spelt_out = Draft.read(changes).model_dump(mode="json", exclude=short_forms, exclude_unset=True)
    return _preview(
        proposal,
        impression,
        scene=_scene(proposal, changes, offer, known_scene),
        overlays=[each for editor in editors for each in editor.overlays(report)],
        ends=next(filter(None, (editor.ends(report) for editor in editors)), None),
        spelt_out=spelt_out,
    )


def for_caller(
    proposal: Proposal, changes: Mapping[str, Any], offer: OnOffer, known_sheet: str | None, impression: str = ""
) -> dict[str, Any]:
    shown = _preview(proposal, impression).model_dump(mode="json", exclude={"scene", "overlays", "ends", "spelt_out"})
    if not proposal.is_uncontoured:
        shown["areas_mm2"] = _merged(editor.areas_mm2() for editor in proposal.editors)
    scene = _scene(proposal, changes, offer, known_sheet)
    return shown | {"sheet": sheet_of(scene)} if scene else shown


def _preview(proposal: Proposal, impression: str, **shown: Any) -> Preview:
    opened, editors = proposal.opened, proposal.editors
    shown |= {"problems": proposal.problems, "digest": proposal.digest}
    if proposal.is_uncontoured:
        return Preview(**shown, uncontoured=True)
    report = proposal.examined.report if proposal.examined else None
    shown |= _merged(editor.describe(report) for editor in editors) | {
        "cautions": [each for editor in editors for each in editor.cautions(report)],
        "changes": [words for each in proposal.corrections for words in opened.exam.parts[each.part].in_words(each)],
    }
    if report and (signable := proposal.report):
        shown |= {
            "report": signable,
            "offered": offered(report, signable, proposal.abridgement),
            "start": signable.impression_start,
            "contradictions": proposal.contradictions(impression),
            "trend": trend_of(opened.exam, opened.history, report),
            "undecided": [_placed(each, proposal) for each in proposal.undecided],
            "earlier_study": opened.exam.presentation.earlier_study(report),
            "reasons": [_placed(reason, proposal) for reason in report.reasons],
            "conclusion": signable.impression_start,
        }
    return Preview(**shown)


def _scene(proposal: Proposal, changes: Mapping[str, Any], offer: OnOffer, known: str | None) -> Scene | None:
    """None if it is the known one. A page that has only just opened needs images even if nothing could be contoured."""
    opened, editors = proposal.opened, proposal.editors
    fields = [each for editor in editors for each in editor.fields(offer)]
    key = digest_of([*(editor.canvases_key for editor in editors), *fields])
    if key == known or (known and proposal.is_uncontoured):
        return None
    stored = _all_series(opened, opened.as_it_is())
    first = {key for part in opened.exam.having(Chooses).values() for key in part.first_choices}

    def source_of(canvas: CanvasId) -> str:
        """Images that the result has not kept are found again by the choices that led to them."""
        choices = (
            [] if canvas in stored else [json.dumps({key: changes[key] for key in sorted(first & changes.keys())})]
        )
        return "" if canvas == next(iter(stored)) else ":".join([*canvas, *choices])

    canvases = [
        each.model_copy(update={"source": source_of(CanvasId(each.part, each.digest))})
        for editor in editors
        for each in editor.canvases()
    ]
    return Scene(
        key=key,
        canvases=canvases,
        fields=fields,
        caliper=next(filter(None, (editor.caliper() for editor in editors)), None),
        conclusion=opened.abridgement.of(opened.stored.report).impression_start,
        left_out=sorted(opened.abridgement.left_out),
        comments=dict(opened.abridgement.comments),
    )


def _placed(reason: str, proposal: Proposal) -> Remark:
    """The first part takes whatever no other knows."""
    return next(filter(None, (editor.place_of(reason) for editor in reversed(proposal.editors))), Remark(reason))


def _merged(shares: Iterable[dict[str, Any]]) -> dict[str, Any]:
    whole: dict[str, Any] = {}
    for key, value in (item for share in shares for item in share.items()):
        whole[key] = whole[key] + value if key in whole else value
    return whole


def sets_a_worker_going(source: str) -> bool:
    return source.count(":") > 1


def pixels(opened: Opened, source: str, phase: int | None, slice_number: int | None) -> bytes:
    """Every slice of a phase, or every phase of a slice, as little-endian 16-bit numbers."""
    examination, canvas = _found(opened, source)
    series = _all_series(opened, examination)[canvas]
    phases, slices = series.pixels.shape[:2]
    if phase and not slice_number and phase <= phases:
        return series.in_16_bits(series.pixels[phase - 1]).tobytes()
    if slice_number and not phase and slice_number <= slices:
        return series.in_16_bits(series.pixels[:, slice_number - 1]).tobytes()
    raise InvalidChange(f"Ask for one phase of {phases}, or for one slice of {slices}.")


def clip(opened: Opened, source: str) -> bytes:
    examination, canvas = _found(opened, source)
    part = opened.exam.having(Plays).get(canvas.part)
    if not (part and (found := part.clip(examination.drawings[canvas.part], canvas.digest))):
        raise InvalidChange("source: These images have no clip.")
    return found


def tracking(proposal: Proposal) -> Tracking:
    part = next(iter(proposal.opened.exam.having(Tracks).values()), None)
    if part is None or proposal.examined is None:
        return Tracking(
            note="Nothing is tracked until what is named in red is mended." if part else "Nothing is tracked."
        )
    return part.tracking(proposal.examination or proposal.opened.as_it_is())


def suggestion(opened: Opened, source: str, phase: int, points: Sequence[tuple[float, float]]) -> list[Any]:
    examination, canvas = _found(opened, source)
    if (part := opened.exam.having(Suggests).get(canvas.part)) is None:
        raise InvalidChange("source: Nothing is suggested on these images.")
    return part.suggest(examination, canvas.digest, phase, points)


def answer(opened: Opened, changes: Mapping[str, Any], gesture: Gesture) -> Answer:
    """Nothing is measured for it, so it is quick, and works on a draft that cannot be sent as it is."""
    draft = Draft.read(changes)
    check_known(opened.exam, draft.choices)
    examination = opened.choosing(draft.choices)[0]
    part = opened.exam.having(Editable).get(gesture.part)
    drawn = part.series(examination.drawings[gesture.part]) if part and gesture.part in examination.drawings else {}
    digest = gesture.digest or next(iter(drawn), "")
    if part is None or digest not in drawn:
        raise InvalidChange("gesture: This result has no such images.")
    series = drawn[digest]
    check_frame(gesture, series, "series")
    height, width = np.multiply(series.pixels.shape[2:], series.geometry.pixel_mm)
    if not all(0 <= click.at[0] < width and 0 <= click.at[1] < height for click in gesture.clicks):
        raise InvalidChange("That is outside the image.")
    return part.editor(examination, draft, opened.reader).answer(gesture.model_copy(update={"digest": digest}))


def _found(opened: Opened, source: str) -> tuple[Examination, CanvasId]:
    """No source stands for the first part's images. Raises Rejection."""
    part, digest, choices = [*source.split(":", 2), "", ""][:3]
    try:
        examination = opened.choosing(_CHOICES.validate_json(choices))[0] if choices else opened.as_it_is()
    except ValidationError:
        raise InvalidChange("source: Give one as a canvas does.") from None
    canvases = _all_series(opened, examination)
    if (canvas := CanvasId(part, digest) if source else next(iter(canvases))) not in canvases:
        raise Rejection("This result has no such images.")
    return examination, canvas


def _all_series(opened: Opened, examination: Examination) -> dict[CanvasId, ImageSeries]:
    return {
        CanvasId(name, digest): series
        for name, part in opened.exam.having(Editable).items()
        if name in examination.drawings
        for digest, series in part.series(examination.drawings[name]).items()
    }
