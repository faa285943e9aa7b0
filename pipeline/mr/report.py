"""The MR exam's `result.json`. Each part brings its own keys, and knows what goes when a reader leaves one out."""

from collections.abc import Collection
from typing import Self, cast

from pipeline.cine.follow_up import CHANGE, COMPARISON, compared_again, uncompared
from pipeline.cine.sectioned import SectionedReport
from pipeline.flow.report import WithFlow
from pipeline.maps.report import WithMaps
from pipeline.scar.report import WithScar


class MrReport(WithMaps, WithScar, WithFlow, SectionedReport):
    def leaving_out(self, keys: Collection[str]) -> Self:
        """Only once every part has dropped its own is it known what is left to compare."""
        rest = super().leaving_out(keys)
        return cast(Self, uncompared(rest) if {COMPARISON, CHANGE} & set(keys) else compared_again(rest))
