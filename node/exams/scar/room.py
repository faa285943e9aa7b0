"""Late enhancement in the reading room."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, cast

from node.exams.abilities import Editable
from node.exams.bullseye import Bullseye, BullseyeState
from node.exams.canvas import Canvas, Field, Label, Option, Overlay, Row, Table, Tag
from node.exams.correction import Correction, InvalidChange
from node.exams.editor import Draft, Editor, Remark, check_frame
from node.exams.function.files import FUNCTION
from node.exams.function.stack import DrawnStack
from node.exams.part import Examination
from node.exams.scar import canvas
from node.exams.scar.choices import CONFIRMED, DRAWN, METHOD, SEGMENTS, asked_in, confirmation, standing_of
from node.exams.scar.drawing import DrawnScar, cine_for
from node.exams.scar.findings import ScarFindings, findings_of
from node.exams.segments import aha_segment
from pipeline.cine.motion.summary import NUMBERS, WALL_MOTION
from pipeline.report.model import Report
from pipeline.scar import wording
from pipeline.scar.catalogue import CATALOGUE, SHARE, TOTALS
from pipeline.scar.masks import Outline
from pipeline.scar.summary import COLOURS, SCAR, Method, Scar, Score, Verdict

STATES = [
    BullseyeState(value=score, name="None" if score is Score.NONE else score.words, colour=COLOURS[score], mark=mark)
    for score, mark in zip(Score, "0¼½¾T", strict=True)
]
VERDICTS = {each: f"As drawn: {each.words}" for each in Verdict} | {Verdict.NONE: "No enhancement"}
NOT_CONFIRMED = "Not confirmed"
NOT_PLACED = "Nothing places the scar in its segments. Score them or, if the LV is whole, mark both RV insertions."
# Less than this is the brush's edge.
SPILT_MM2 = 40


class ScarEditor(Editor):
    def __init__(self, examination: Examination, draft: Draft, reader: str) -> None:
        self.drawing: DrawnScar = examination.drawings[SCAR]
        digest, stack = self.drawing.digest, self.drawing.stack
        self.standing = standing_of(examination.corrections(SCAR), digest)
        drawn = [each for each in draft.of(SCAR, canvas.SHAPES) if each.digest in ("", *self.drawing.series)]
        for each in drawn:
            if stack is None or each.digest not in ("", digest):
                raise InvalidChange("Those late-enhancement images are only shown.")
            check_frame(each, stack, "late-enhancement stack")
        annotations = self.standing.news_in(each.model_copy(update={"digest": digest}) for each in drawn)
        asked = asked_in(draft.choices)
        if asked and not digest:
            raise InvalidChange(f"{min(asked)}: This result has no late enhancement.")
        if draft.from_automatic or any(each.part == FUNCTION for each in draft.annotations):
            # A mend of the cine can move the segments.
            cine_editor = cast(Editable, examination.parts[FUNCTION]).editor(examination, draft, reader)
            examination = examination.after(cine_editor.corrections)

        def corrections() -> list[Correction]:
            changes = {key: value for key, value in asked.items() if value != self.standing.choices.get(key)}
            changes |= {DRAWN: "redrawn"} if annotations else {}
            return [Correction(SCAR, digest, reader, changes, annotations)] if changes else []

        if (verdict := asked.get(CONFIRMED)) in list(Verdict):
            # A caller that names no digest confirms what its own request comes to.
            scar = cast(Scar, findings_of(self.drawing, examination.after(corrections())).scar)
            asked[CONFIRMED] = confirmation(verdict, scar.digest)
        self.corrections, self.examination = corrections(), examination.after(corrections())
        self.confirmation = asked.get(CONFIRMED, self.standing.choices.get(CONFIRMED))
        self.found: ScarFindings = findings_of(self.drawing, self.examination)
        self.problems = [
            self._at(f"The endocardium lies outside the epicardium on late-enhancement slice {number}.", number)
            for number, each in enumerate(self.found.slices, 1)
            if each.walled.leaks
        ]
        is_dropped = self.found.unconfirmed and SCAR not in (draft.left_out or ())
        self.unused = [self._at(self.found.unconfirmed)] if is_dropped and asked.get(CONFIRMED) else []

    def _at(self, text: str, number: int | None = None, label: str | None = None) -> Remark:
        return Remark(text, 1, number, part=SCAR, digest=self.drawing.digest, label=label)

    def cautions(self, report: Report | None) -> list[Remark]:
        return list(self._cautions(scar)) if (scar := self.found.scar) else []

    def _cautions(self, scar: Scar) -> Iterator[Remark]:
        if self.found.unconfirmed:
            yield self._at(self.found.unconfirmed)
        if scar.confirmed is Verdict.NONE:
            return
        if scar.placed_by is None and not scar.scored and self.found.values.get(SHARE):
            yield self._at(NOT_PLACED)
        for number, each in enumerate(self.found.slices, 1):
            if each.spilt_mm2 > SPILT_MM2:
                text = f"Scar that is drawn outside the epicardium on slice {number} does not count."
                yield self._at(text, number, Outline.EPI)
        if scar.redrawn_slices and scar.method is not Method.NETWORK:
            text = f"The threshold leaves the scar on {wording.slices_named(scar.redrawn_slices)} as drawn by hand."
            yield self._at(text, scar.redrawn_slices[0], Outline.SCAR)
        for number in scar.scored_otherwise:
            yield self._at(f"Segment {number} is scored otherwise than it is drawn. The scar's size is as drawn.")

    def place_of(self, reason: str) -> Remark | None:
        if reason == wording.UNCONFIRMED:
            return self._at(reason, label=Outline.SCAR if self.drawing.stack else None)
        if not re.search(r"late[ -]enhancement", reason, re.I) or not self.drawing.series:
            return None
        named = re.search(r"\bslices? (\d+)", reason)
        return self._at(reason, int(named[1]) if named else None, Outline.EPI if named else None)

    def describe(self, report: Report | None) -> dict[str, Any]:
        return {"bullseyes": [self._bullseye(scar)]} if report and (scar := self.found.scar) else {}

    def _bullseye(self, scar: Scar) -> Bullseye:
        details = {
            number: f"Extent {each.extent_pct}%, transmurality {each.transmurality_pct}%"
            for number, each in self.found.segments.items()
        }
        is_none = scar.confirmed is Verdict.NONE
        return Bullseye(
            key=wording.SEGMENTS,
            section=SCAR,
            title="Transmurality",
            choice=SEGMENTS,
            standing=self.standing.choices.get(SEGMENTS, {}),
            beside=WALL_MOTION,
            states=STATES,
            segments=[
                aha_segment(
                    number,
                    value=Score.NONE if is_none else scar.segments.get(number),
                    proposed=Score.NONE if is_none else scar.proposed.get(number),
                    chosen=number in scar.scored,
                    detail="" if is_none else details.get(number, ""),
                )
                for number in NUMBERS
            ],
        )

    def overlays(self, report: Report | None) -> list[Overlay]:
        if (scar := self.found.scar) is None:
            return []
        found, counts, fields = self.found, scar.confirmed is not Verdict.NONE, tuple(self._fields(scar))
        views = [Overlay(part=SCAR, digest=each.digest, fields=fields) for each in self.drawing.source.views]
        if self.drawing.stack is None:
            return views
        drawn = standing_of(self.examination.corrections(SCAR), self.drawing.digest).annotations
        marked = {place.label for place, each in drawn.items() if each.paths}
        rows = [
            Row(name=CATALOGUE[key].short, cells=(CATALOGUE[key].text(found.values[key]),))
            for key in TOTALS
            if key in found.values
        ]
        stack = Overlay(
            part=SCAR,
            digest=self.drawing.digest,
            sizes=tuple(canvas.sizes_of(found.slices, counts)),
            briefs=tuple(canvas.briefs_of(found.slices)) if counts else (),
            derived=tuple(canvas.derived_in(found, self._labels, marked)),
            tags=tuple(Tag(label=label, counts=counts) for label in (Outline.SCAR, Outline.NO_REFLOW)),
            fields=fields,
            tables=(Table(title="Confirmed" if scar.confirmed else "Candidate", rows=rows),) if rows else (),
        )
        return [stack, *views]

    def _fields(self, scar: Scar) -> Iterator[Field]:
        """Each option names the digest that it would confirm, so a change empties the field, and undo fills it."""
        if self.drawing.stack:
            yield Field(
                key=METHOD,
                kind="choice",
                title="Method",
                options=[Option(value=each, text=_capital(each.words)) for each in Method],
                blank=_capital(Method.NETWORK.words),
                row=SCAR,
                standing=self.standing.choices.get(METHOD),
            )
        options = {confirmation(verdict, scar.digest): text for verdict, text in VERDICTS.items()}
        stale = {self.confirmation: NOT_CONFIRMED} if self.confirmation else {}
        yield Field(
            key=CONFIRMED,
            kind="choice",
            title="Confirm",
            options=[Option(value=value, text=text) for value, text in (stale | options).items()],
            blank=NOT_CONFIRMED,
            row=SCAR,
            standing=self.standing.choices.get(CONFIRMED),
            help="A signed report says only what is confirmed here. Look at every slice first.",
        )

    @cached_property
    def _labels(self) -> list[Label]:
        scar = cast(Scar, self.found.scar)
        return canvas.labels_for(scar.method, scar.placed_by == "cine")

    @cached_property
    def _cine(self) -> DrawnStack | None:
        stack, source = self.drawing.stack, self.drawing.source
        return cine_for(stack, source.frame_of_reference, self.examination) if stack else None

    @property
    def canvases_key(self) -> object:
        if not self.drawing.series:
            return None
        cine = self._cine and self._cine.cine.digest
        return list(self.drawing.series), cine, [each.name for each in self._labels], self.standing.annotations

    def canvases(self) -> list[Canvas]:
        if not self.drawing.series:
            return []
        return list(canvas.canvases_of(self.found, self._labels, list(self.standing.annotations.values()), self._cine))


def _capital(words: str) -> str:
    return words[0].upper() + words[1:]
