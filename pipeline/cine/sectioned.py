"""The cine report as the node makes and reads it. Whatever words or draws one needs only `CineReport`."""

from collections.abc import Collection
from typing import Self, cast

from pipeline.cine.leaving_out import KEYS, without
from pipeline.cine.ranges import shipped_floors
from pipeline.cine.result import CineReport
from pipeline.cine.sections import impression_start, worded


class SectionedReport(CineReport):
    left_out_at_first = ("pattern", "radial_strain")

    @property
    def impression_start(self) -> str:
        return impression_start(self)

    def with_sections(self) -> Self:
        if self.is_readers or any(section.key == "technique" for section in self.sections):
            return self
        # It does not say which of its reasons are facts, so none is taken to be answered unless it asks for a look.
        lasting = self._unanswerable_reasons()
        facts = [each for each in self.reasons if each not in lasting and "look " not in each.lower()]
        floors = shipped_floors() if self.protocol else {}
        return cast(Self, worded(self.model_copy(update={"ef_floors": floors, "limitations": facts})))

    def lasting_keys(self) -> Collection[str]:
        return {*super().lasting_keys(), *KEYS}

    def _without(self, keys: Collection[str]) -> Self:
        return cast(Self, without(self, keys)) if self.stack else self
