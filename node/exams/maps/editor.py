"""What a draft does to the maps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from node.exams import canvas
from node.exams.correction import Correction, InvalidChange
from node.exams.editor import Draft, Editor, OnOffer, Remark, check_frame
from node.exams.maps import choices, room
from node.exams.maps.choices import ACCEPTED, AMONG, HAEMATOCRIT, LEFT_OUT, MAPS, as_seen, key_of, standing_of
from node.exams.maps.drawing import DrawnMaps
from node.exams.maps.findings import judged_by, outlined, own_corrections
from node.exams.part import Examination, digest_of
from pipeline.imaging.annotation import Shape
from pipeline.maps.derived import HAEMATOCRITS, haematocrit_pct
from pipeline.maps.kinds import LABELS, Contrast, Level, Quantity, title_of
from pipeline.maps.report import WithMaps, question_about
from pipeline.report.model import Report

SHAPES = dict.fromkeys(LABELS, Shape.RING)
LOW, HIGH = HAEMATOCRITS
NO_HAEMATOCRIT = f"Give the haematocrit as {LOW:g} to {HIGH:g} percent, or as {LOW / 100:g} to {HIGH / 100:g}."
OTHER_MAPS = "This draft has a choice about a map that this result does not have. Reset all drops it."


class MapsEditor(Editor):
    def __init__(self, examination: Examination, draft: Draft, reader: str) -> None:
        """Raises InvalidChange."""
        self.drawing: DrawnMaps = examination.drawings[MAPS]
        earlier = own_corrections(self.drawing, examination.corrections(MAPS))
        self.standing, self.problems = standing_of(earlier), []
        asked = {key: value for key, value in draft.choices.items() if key.startswith(f"{MAPS}.")}
        self._check_keys(asked)
        drawn = list(self._drawn(draft, reader))
        made = [*self._with_choices(drawn, asked, earlier), *self._haematocrit(asked, reader)]
        among = {AMONG: digest_of(self.drawing.maps)}
        self.corrections = [replace(each, changes=each.changes | among) for each in made]
        self.now = standing_of([*earlier, *self.corrections])
        self.judged = judged_by(self.drawing, self.now)

    def _check_keys(self, asked: Mapping[str, Any]) -> None:
        known = {key_of(digest, what) for digest in self.drawing.maps for what in choices.OF_A_MAP}
        for key in asked.keys() - known - {HAEMATOCRIT}:
            if key.count(".") != 2 or key.rpartition(".")[2] not in choices.OF_A_MAP:
                raise InvalidChange(f"{key[:64]}: There is no such choice.")
            if asked[key] is not None:
                self.problems = [Remark(OTHER_MAPS)]

    def _drawn(self, draft: Draft, reader: str) -> Iterator[Correction]:
        wanted = {each.place: each for each in draft.of(MAPS, SHAPES)}.values()
        for each in wanted:
            if each.digest not in self.drawing.maps and (not each.digest or each.digest in self.drawing.series):
                raise InvalidChange("digest: A region needs that of its map.")
        for digest in self.drawing.maps:
            own = [each for each in wanted if each.digest == digest]
            for each in own:
                check_frame(each, self.drawing.series[digest], "map")
            yield Correction(MAPS, digest, reader, {}, self.standing.news_in(own))

    def _with_choices(
        self, drawn: Sequence[Correction], asked: Mapping[str, Any], earlier: Sequence[Correction]
    ) -> Iterator[Correction]:
        redrawn = standing_of([*earlier, *drawn])
        for each in drawn:
            own = self.drawing.maps[each.digest]
            seen = as_seen(each.digest, outlined(own, redrawn).outlines)
            keys = {key_of(each.digest, what): what for what in choices.OF_A_MAP}
            wanted = {key: _checked(keys[key], asked[key], seen, own.on.about.quantity) for key in keys if key in asked}
            # An acceptance of other regions is taken back, so that it cannot return with them.
            if self.standing.choices.get(accepted := key_of(each.digest, ACCEPTED), seen) != seen and each.annotations:
                wanted.setdefault(accepted, None)
            changes = {key: value for key, value in wanted.items() if value != self.standing.choices.get(key)}
            if changes or each.annotations:
                yield replace(each, changes=changes)

    def _haematocrit(self, asked: Mapping[str, Any], reader: str) -> Iterator[Correction]:
        if HAEMATOCRIT not in asked:
            return
        given = asked[HAEMATOCRIT]
        percent = haematocrit_pct(given) if type(given) in (int, float) else None
        if given is not None and percent is None:
            self.problems = [*self.problems, Remark(NO_HAEMATOCRIT, field=room.HAEMATOCRIT_ROW)]
        elif percent != self.standing.choices.get(HAEMATOCRIT):
            yield Correction(MAPS, "", reader, {HAEMATOCRIT: percent})

    def _is_left_out(self, digest: str) -> bool:
        return bool(self.now.choices.get(key_of(digest, LEFT_OUT)))

    def cautions(self, report: Report | None) -> list[Remark]:
        return [
            Remark(
                f"{title_of(label)} gives no value on {room.name_of(own)}: {each.fault}.",
                1,
                1,
                None,
                MAPS,
                digest,
                label,
            )
            for digest, own in self.judged.items()
            for label, each in own.outlined.measured.items()
            if each.fault and not self._is_left_out(digest)
        ]

    def place_of(self, reason: str) -> Remark | None:
        for digest, own in self.judged.items():
            if reason == question_about(room.name_of(own)):
                accepted, left_out = key_of(digest, ACCEPTED), key_of(digest, LEFT_OUT)
                accept = {accepted: as_seen(digest, own.outlined.outlines)}
                label = next(iter(own.outlined.values), None)
                return Remark(reason, 1, 1, None, MAPS, digest, label, accept=accept, reject={left_out: True})
        return None

    def describe(self, report: Report | None) -> dict[str, Any]:
        return {"bullseyes": room.bullseyes(report)} if isinstance(report, WithMaps) and report.map_slices else {}

    def overlays(self, report: Report | None) -> list[canvas.Overlay]:
        return [room.overlay(own, self.standing, self._is_left_out(digest)) for digest, own in self.judged.items()]

    @property
    def canvases_key(self) -> object:
        return [
            (digest, own.kind, own.outlined.level) for digest, own in self.judged.items()
        ], self.standing.annotations

    def canvases(self) -> list[canvas.Canvas]:
        return room.canvases(self.drawing, self.judged, self.standing)

    def fields(self, offer: OnOffer) -> list[canvas.Field]:
        has_t1 = any(each.on.about.quantity is Quantity.T1 for each in self.drawing.maps.values())
        return [room.haematocrit_field(self.standing)] if has_t1 else []


def _checked(what: str, value: Any, seen: str, quantity: Quantity) -> Any:
    """What to store for it. Raises InvalidChange."""
    if value is None or (value is False and what in (ACCEPTED, LEFT_OUT)):
        return None
    if what == ACCEPTED and (value is True or isinstance(value, str)):
        # A page names the regions that it showed. If they have been edited since, it has accepted nothing.
        return seen if value in (True, seen) else None
    if what == choices.CONTRAST and quantity is not Quantity.T1:
        raise InvalidChange(f"{what}: Only a T1 map has this choice.")
    allowed: list[Any] = {choices.LEVEL: [*Level], choices.CONTRAST: [*Contrast]}.get(what, [])
    if value in allowed or (value is True and what == LEFT_OUT):
        return value
    raise InvalidChange(f"{what}: It should be {' or '.join(allowed) or 'true or false'}.")
