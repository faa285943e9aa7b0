"""A plane as readers have left it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from node.exams.correction import Correction, Standing
from node.exams.flow.choices import CORRECTION, LEFT_OUT, NAME, SEED, UNNAMED, VENC, key_for, keys_for
from node.exams.flow.drawing import DrawnPlane
from pipeline.flow.limits import Limits
from pipeline.flow.measure import Traced, trace, vessel_flow
from pipeline.flow.report import Doubt, VesselFlow
from pipeline.flow.vessels import LABELS, Name
from pipeline.flow.wording import series_words
from pipeline.imaging.annotation import Annotation

MOST_RECENT = 40


@dataclass(frozen=True)
class PlaneNow:
    drawn: DrawnPlane
    standing: Standing

    @classmethod
    def after(cls, drawn: DrawnPlane, corrections: Sequence[Correction]) -> "PlaneNow":
        return cls(
            drawn, Standing.of((each for each in corrections if each.digest == drawn.digest), keys_for(drawn.key))
        )

    @property
    def words(self) -> str:
        return series_words(self.drawn.source.number)

    def choice(self, *words: str) -> Any:
        return self.standing.choices.get(key_for(self.drawn.key, *words))

    @property
    def venc_cm_s(self) -> float | None:
        return self.drawn.plane.venc_cm_s or self.choice(VENC)

    @cached_property
    def traced(self) -> dict[str, Traced]:
        """Each vessel that there is, by its label."""
        return {label: traced for label in LABELS if (traced := self._traced(label))}

    def annotations_of(self, label: str) -> tuple[Annotation, ...]:
        own = (each for each in self.standing.annotations.values() if each.label in (label, label + SEED))
        return tuple(sorted((each for each in own if each.paths), key=lambda each: each.place))

    def _traced(self, label: str) -> Traced | None:
        survey, recent, own = self.drawn.survey, self.drawn.recent, self.annotations_of(label)
        artery = dict(zip(LABELS, survey.arteries, strict=False)).get(label)
        if not (artery or own):
            return None
        if (traced := recent.pop((label, own), None)) is None:
            click = next(
                ((each.phase - 1, each.paths[0][0]) for each in own if each.label != label and each.paths), None
            )
            by_hand = {each.phase - 1: each.paths for each in own if each.label == label and each.paths}
            traced = trace(self.drawn.plane, survey.background, artery.outlines if artery else None, click, by_hand)
        recent[label, own] = traced
        for oldest in list(recent)[:-MOST_RECENT]:
            recent.pop(oldest, None)
        return traced

    def automatic_name(self, label: str) -> Name | None:
        """It gives way to a reader's use of it, and does not go with an outline that was moved to something else."""
        artery = dict(zip(LABELS, self.drawn.survey.arteries, strict=False)).get(label)
        is_taken = (
            artery
            and artery.name
            and any(self.choice(other, NAME) == artery.name for other in self.traced if other != label)
        )
        return artery.name if artery and not is_taken and not self.traced[label].has_strayed else None

    def name_of(self, label: str) -> Name | None:
        chosen = self.choice(label, NAME)
        return None if chosen == UNNAMED else Name(chosen) if chosen else self.automatic_name(label)

    def is_left_out(self, label: str) -> bool:
        return bool(self.choice(label, LEFT_OUT))

    def flows(self, limits: Limits) -> Iterator[VesselFlow]:
        """Those that are left out too. There are none without a VENC."""
        if not (venc_cm_s := self.venc_cm_s):
            return
        drawn, corrects = self.drawn, self.choice(CORRECTION) is not False
        is_across = drawn.source.says_through_plane or any(map(self.name_of, self.traced))
        for label, traced in self.traced.items():
            which = {"vessel": self.name_of(label), "series": drawn.source.number, "plane": drawn.key, "label": label}
            vessel = vessel_flow(drawn.plane, traced, venc_cm_s, corrects, limits, **which)
            vessel.doubts += [] if is_across else [Doubt.DIRECTION]
            yield vessel
