"""What the function part's `draw` gives: one stack with the networks' contours, or why there is none."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from dicom_io.identity import Identity
from dicom_io.study.stacks import Stack
from dicom_io.write.cine.stored import CineSource
from node.exams.function.contouring import Contoured
from node.exams.function.selection import CineInput
from pipeline.body import Body
from pipeline.cine.measurement.measure import Measurements, measure
from pipeline.cine.result import CineReport
from pipeline.report.model import SeriesUse


@dataclass(frozen=True, eq=False)
class DrawnStack:
    cine: CineInput
    contoured: Contoured
    # The networks' own choice of phases, if a reader has made another.
    as_found: Contoured | None = None
    # Every series of the study, with what became of it.
    series: Sequence[SeriesUse] = ()
    # The digests of corrections that are on none of the study's stacks.
    unknown: frozenset[str] = frozenset()
    # The rest is known only while the study's files are read.
    stack: Stack | None = None
    left_out: Sequence[tuple[Stack, str]] = ()
    alternatives: dict[str, str] = field(default_factory=dict)

    @cached_property
    def automatic_values(self) -> Measurements:
        segmented = self.contoured.segmented
        return measure(self.cine.series, segmented.contours, Body(), segmented.cycle)


@dataclass(frozen=True)
class NoStack:
    report: CineReport
    # None unless something looks like a cine, whose reader expects an answer.
    identity: Identity | None = None
    looks_unfinished: bool = False
    unknown: frozenset[str] = frozenset()
    alternatives: dict[str, str] = field(default_factory=dict)
    # For a report of the further parts alone. It has the refusal as a reason, if the study has a cine.
    source: CineSource | None = None
