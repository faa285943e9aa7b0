"""What a draft draws on the long-axis views: the corrections that it makes, and what is wrong with it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from db.terms import VIEW
from node.exams.cine.reading_draft import DraftTracing, Remark
from node.exams.cine.reading_views import OpenView
from node.exams.cine.view_edits import Drawings, correction_for
from node.exams.interface import InvalidChange
from node.exams.reading import NewCorrection
from pipeline.cine.atria.checks import placement_faults, shape_fault
from pipeline.cine.atria.measure import largest
from pipeline.cine.atria.shapes import area_mm2, length_mm
from pipeline.cine.atria.tracings import FOUR_CHAMBER, TWO_CHAMBER, Traced, Tracing
from pipeline.cine.result import CineReport

# Two lengths of the LA that differ by more than this share are not both along its axis.
UNLIKE_LENGTHS = 0.25
VIEW_GONE = "A part of this draft is drawn on a long-axis view that this result does not have. Reset all drops it."


@dataclass(frozen=True)
class DrawnView:
    opened: OpenView
    before: tuple[Tracing, ...]
    after: tuple[Tracing, ...]

    @classmethod
    def of(cls, opened: OpenView, before: tuple[Tracing, ...], draft: Sequence[DraftTracing]) -> "DrawnView":
        """Raises InvalidChange."""
        view, after = opened.view, list(before)
        for each in (each for each in draft if each.view == view.digest):
            opened.check(each.phase, each.points)
            if not each.what.belongs_on(view.kind):
                raise InvalidChange(f"The {each.what.words} is not measured in the {view.kind.words}.")
            new = Tracing(each.what, each.phase - 1, each.points)
            after = [old for old in after if not new.takes_place_of(old)]
            if new.points:
                after.append(new)
        after.sort(key=lambda each: (list(Traced).index(each.what), each.phase))
        return cls(opened, before, tuple(after))

    @property
    def is_changed(self) -> bool:
        return set(self.after) != set(self.before)

    @property
    def correction(self) -> NewCorrection:
        view = self.opened.view
        return correction_for(self.before, Drawings(digest=view.digest, name=view.kind, tracings=self.after))

    def shape_problems(self) -> list[Remark]:
        new = (each for each in self.after if each not in self.before)
        return [self.opened.remark(fault, each.phase) for each in new if (fault := shape_fault(each))]

    def placement_problems(self, result: CineReport) -> list[Remark]:
        trusted = any(each.view == self.opened.view.kind and each.measured for each in result.long_axis)
        faults = placement_faults(self.after, self.opened.ventricle(self.after, trusted)) if self.is_changed else ()
        return [self.opened.remark(*fault) for fault in faults]


@dataclass(frozen=True)
class DrawnViews:
    by_name: dict[str, DrawnView]
    # By digest, what stood before this draft.
    earlier: Mapping[str, tuple[Tracing, ...]]
    names_unknown_view: bool

    @classmethod
    def of(
        cls, views: Sequence[OpenView], earlier: Mapping[str, tuple[Tracing, ...]], draft: Sequence[DraftTracing]
    ) -> "DrawnViews":
        """Raises InvalidChange."""
        drawn = {str(each.view.kind): DrawnView.of(each, earlier.get(each.view.digest, ()), draft) for each in views}
        return cls(drawn, earlier, bool({each.view for each in draft} - {each.view.digest for each in views}))

    @cached_property
    def corrections(self) -> list[NewCorrection]:
        return [each.correction for each in self.by_name.values() if each.is_changed]

    @property
    def words(self) -> list[str]:
        return [f"{changes['traced']} on the {changes[VIEW]} view" for changes, _ in self.corrections]

    def shape_problems(self) -> list[Remark]:
        problems = [problem for view in self.by_name.values() for problem in view.shape_problems()]
        return [*problems, Remark(VIEW_GONE)] if self.names_unknown_view else problems

    def placement_problems(self, result: CineReport) -> list[Remark]:
        return [problem for view in self.by_name.values() for problem in view.placement_problems(result)]

    def describe(self, result: CineReport) -> dict[str, Any]:
        atria = [
            {
                "view": drawn.opened.view.digest,
                "what": each.what,
                "phase": each.phase + 1,
                "text": f"{area_mm2(each.line) / 100:.1f} cm², {length_mm(each.line):.0f} mm long",
                "counts": each is largest(drawn.after, each.what),
            }
            for drawn in self.by_name.values()
            for each in drawn.after
            if each.what in (Traced.LA, Traced.RA)
        ]
        return {"view_faults": {each.view: each.reason for each in result.long_axis}, "atria": atria}

    def cautions(self) -> Iterator[Remark]:
        """Half of a measurement, which gives no number; and an LA whose two views disagree."""
        two, four = self.by_name.get(TWO_CHAMBER), self.by_name.get(FOUR_CHAMBER)
        if four and len(clicks := [each for each in four.after if each.what.is_point]) == 1:
            yield four.opened.remark("TAPSE needs a click at ED and one at ES.", clicks[0].phase)
        if two is None or four is None:
            return
        in_two, in_four = largest(two.after, Traced.LA), largest(four.after, Traced.LA)
        if in_two and in_four:
            shorter, longer = sorted([length_mm(in_two.line), length_mm(in_four.line)])
            if longer > (1 + UNLIKE_LENGTHS) * shorter:
                text = f"The LA is {shorter:.0f} mm long in one view and {longer:.0f} mm in the other. Check both."
                yield Remark(text, in_four.phase + 1, view=four.opened.view.digest)
        elif in_two or in_four:
            lacking = four.opened if in_two else two.opened
            yield lacking.remark("LA volume needs the LA here too.", lacking.atrial_phase)
