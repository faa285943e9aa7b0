"""What a draft does to the flow."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from node.exams.canvas import Canvas, Overlay
from node.exams.correction import Correction, InvalidChange
from node.exams.editor import Draft, Editor, Remark, check_frame
from node.exams.flow.canvas import canvases_of
from node.exams.flow.choices import NAME, ON, SEED, VENC, fault_in, key_for, keys_for, kind_of, normalised
from node.exams.flow.drawing import FlowDrawing
from node.exams.flow.findings import counted, no_artery, no_venc
from node.exams.flow.overlay import overlay_of, row_of
from node.exams.flow.standing import PlaneNow
from node.exams.part import Examination
from pipeline.flow.limits import Limits
from pipeline.flow.report import FLOW
from pipeline.flow.track import areas_mm2
from pipeline.flow.vessels import LABELS, WORDS, Name
from pipeline.flow.wording import number_of, vessel_words
from pipeline.imaging.annotation import Annotation, Shape
from pipeline.report.model import Report

SHAPES = dict.fromkeys(LABELS, Shape.RING) | {label + SEED: Shape.POINT for label in LABELS}
LEAST_AREA_MM2, WIDEST_MM = 4.0, 150.0


class FlowEditor(Editor):
    def __init__(self, examination: Examination, draft: Draft, reader: str, limits: Limits) -> None:
        drawing: FlowDrawing = examination.drawings[FLOW]
        earlier, wanted = examination.corrections(FLOW), draft.of(FLOW, SHAPES)
        self.limits, self.before = limits, [PlaneNow.after(each, earlier) for each in drawing.planes]
        if any(each.digest in ("", *(drawn.velocity_digest for drawn in drawing.planes)) for each in wanted):
            raise InvalidChange("digest: An outline needs that of its plane, as `flow_planes` gives it.")
        asked = {key: value for key, value in draft.choices.items() if key.startswith(f"{FLOW}.")}
        self.problems: list[Remark] = []
        self._refuse_unknown(asked)
        corrections = []
        for now in self.before:
            changes, annotations = self._new_choices(now, asked), now.standing.news_in(self._sound(now, wanted))
            if changes or annotations:
                corrections.append(Correction(FLOW, now.drawn.digest, reader, {ON: now.words} | changes, annotations))
        self.corrections = corrections
        self.planes = [PlaneNow.after(each, [*earlier, *corrections]) for each in drawing.planes]
        self.problems += [each for now in self.planes for each in _named_twice(now)]
        self.vessels, self.repeats = counted(self.planes, limits)

    def _refuse_unknown(self, asked: dict[str, Any]) -> None:
        known = {key for now in self.before for key in keys_for(now.drawn.key)}
        for key in (key for key in asked if key not in known):
            plane = key.split(".")[1]
            if key not in keys_for(plane) or not re.fullmatch("[0-9a-f]{16}", plane):
                raise InvalidChange(f"{key[:64]}: There is no such choice.")
            if asked[key] is not None:
                gone = Remark(
                    "A choice in this draft is for a flow plane that this result does not have. Reset all drops it."
                )
                self.problems += [gone] * (gone not in self.problems)

    def _sound(self, now: PlaneNow, wanted: Sequence[Annotation]) -> Iterator[Annotation]:
        for each in (each for each in wanted if each.digest == now.drawn.digest):
            if fault := _fault_of(each, now):
                self.problems.append(Remark(fault, each.phase, 1, part=FLOW, digest=each.digest))
            else:
                yield each

    def _new_choices(self, now: PlaneNow, asked: dict[str, Any]) -> dict[str, Any]:
        changes = {}
        for key in (key for key in keys_for(now.drawn.key) if key in asked):
            fault = fault_in(key, asked[key])
            if kind_of(key) == VENC and asked[key] is not None and now.drawn.plane.venc_cm_s:
                fault = f"The header of {now.words} gives its VENC."
            if fault:
                self.problems.append(_at(now, fault, field=row_of(key)))
            elif (value := normalised(key, asked[key])) != now.standing.choices.get(key):
                changes[key] = value
        return changes

    def cautions(self, report: Report | None) -> list[Remark]:
        return [each for now in self.planes for each in _overlaps(now)]

    def overlays(self, report: Report | None) -> list[Overlay]:
        used = {each.place_key for each in self.vessels}
        return [
            overlay_of(now, before, used, self.limits, report)
            for now, before in zip(self.planes, self.before, strict=True)
        ]

    def place_of(self, reason: str) -> Remark | None:
        for now in self.planes:
            if reason in (no_venc(now).reason, no_artery(now).reason):
                return _at(now, reason)
            for each in self.vessels:
                if each.plane == now.drawn.key and reason.startswith(f"Look at the flow in the {vessel_words(each)}"):
                    return _at(now, reason, each.label)
        return None

    @property
    def canvases_key(self) -> object:
        return [
            (before.drawn.digest, before.standing.annotations, now.venc_cm_s)
            for now, before in zip(self.planes, self.before, strict=True)
        ]

    def canvases(self) -> list[Canvas]:
        return [
            each
            for now, before in zip(self.planes, self.before, strict=True)
            for each in canvases_of(before, now.venc_cm_s)
        ]


def _at(now: PlaneNow, text: str, label: str | None = None, field: str | None = None) -> Remark:
    phase = now.traced[label].curve.systole + 1 if label else None
    return Remark(text, phase, 1 if label else None, field, FLOW, now.drawn.digest, label)


def _fault_of(annotation: Annotation, now: PlaneNow) -> str | None:
    plane, is_click = now.drawn.plane, annotation.label.endswith(SEED)
    check_frame(annotation, plane.magnitude, "flow")
    number = number_of(annotation.label.removesuffix(SEED))
    if annotation.paths is None:
        return None
    if not annotation.paths:
        return f"Vessel {number} needs an outline on every frame. Reset this image, or leave the vessel out."
    if is_click and number <= len(now.drawn.survey.arteries):
        return f"Vessel {number} has been found already. Add another under a label that is free."
    points = np.concatenate(annotation.paths)
    if not ((points > 0) & (points < plane.size_mm)).all(axis=1).any():
        return f"Vessel {number} is outside the image."
    is_small = max(areas_mm2(np.array(ring)) for ring in annotation.paths) < LEAST_AREA_MM2
    if not is_click and (is_small or np.ptp(points, axis=0).max() > WIDEST_MM):
        return f"Vessel {number} must enclose {LEAST_AREA_MM2:g} mm² or more, and be at most {WIDEST_MM:g} mm wide."
    return None


def _named_twice(now: PlaneNow) -> Iterator[Remark]:
    for name in Name:
        if len(labels := [each for each in now.traced if now.name_of(each) is name and not now.is_left_out(each)]) > 1:
            text = f"Only one vessel of {now.words} can be the {WORDS[name]}."
            yield _at(now, text, labels[-1], row_of(key_for(now.drawn.key, labels[-1], NAME)))


def _overlaps(now: PlaneNow) -> Iterator[Remark]:
    wanted = [label for label in now.traced if not now.is_left_out(label)]
    for one, other in combinations(wanted, 2):
        first, second = now.traced[one], now.traced[other]
        radius_mm = 10 * np.sqrt(max(first.curve.areas_cm2.max(), second.curve.areas_cm2.max()) / np.pi)
        if np.linalg.norm(first.centre - second.centre) < 0.7 * radius_mm:
            yield _at(now, f"Vessels {number_of(one)} and {number_of(other)} of {now.words} overlap.", other)
