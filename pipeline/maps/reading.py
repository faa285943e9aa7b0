"""From the regions on each map to the slices of the report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.maps.fitting import Curve, curve_of
from pipeline.maps.kinds import BLOOD, LABELS, SEPTUM, WALL, Contrast, Level, Quantity, Scanner
from pipeline.maps.proposing import Proposal
from pipeline.maps.regions import Measured, Paths, counted, measure_region, segments_of
from pipeline.maps.scan import Map
from pipeline.maps.summary import Kind, MapSlice, Value

# Blood is longer than the first of these before contrast, and shorter than the second for half an hour after it.
NATIVE_BLOOD_MS, POST_BLOOD_MS = 1200, 900
# Muscle is never this long after contrast. Iron and Fabry's disease make it as short before, so the converse fails.
NATIVE_MUSCLE_MS = 900
# Two slices show the same muscle if they are no further apart than this.
SAME_PLANE_MM, SAME_PLANE_DEGREES = 6.0, 10.0
# A basal septum is near the outflow tract, and an apical one is thin.
LEVELS_BY_MERIT = (Level.MID, None, Level.BASAL, Level.APICAL)
Ranges = Callable[[Scanner, Kind], tuple[float, float] | None]


@dataclass(frozen=True, eq=False)
class Outlined:
    """A map with the regions that stand on it. It works each thing out once, since every edit asks again."""

    on: Map
    proposal: Proposal
    outlines: Mapping[str, Paths]
    chosen_level: Level | None = None

    @property
    def level(self) -> Level | None:
        return self.chosen_level or self.proposal.level

    @cached_property
    def measured(self) -> dict[str, Measured]:
        return {
            label: measure_region(self.on, label, self.outlines[label]) for label in LABELS if label in self.outlines
        }

    @cached_property
    def values(self) -> dict[str, Value]:
        return {label: each.value for label, each in self.measured.items() if each.value}

    @cached_property
    def segments(self) -> dict[int, Value]:
        septum = None if self.proposal.septum is None else np.array(self.proposal.septum)
        is_turned = septum is not None or SEPTUM in self.values
        if not (self.level and WALL in self.values and is_turned and self.proposal.names_walls):
            return {}
        return segments_of(self.on, self.outlines[WALL], self.level, septum, self.outlines.get(SEPTUM, ()))

    @cached_property
    def curves(self) -> dict[str, Curve]:
        on = self.on
        if on.samples is None:
            return {}
        return {label: curve_of(on.samples, counted(on, self.outlines[label]), on.noise_floor) for label in self.values}

    @property
    def contrast(self) -> Contrast | None:
        """Of a T1 map. Its name alone never decides, since a protocol is often run again under the same."""
        called = self.on.about.called
        if blood := self.values.get(BLOOD):
            is_native, is_post = blood.ms >= NATIVE_BLOOD_MS, blood.ms <= POST_BLOOD_MS
        elif muscle := self.values.get(SEPTUM) or self.values.get(WALL):
            is_native = muscle.ms >= NATIVE_MUSCLE_MS and called is not Contrast.POST
            is_post = muscle.ms < NATIVE_MUSCLE_MS and called is Contrast.POST
        else:
            return None
        return Contrast.NATIVE if is_native else Contrast.POST if is_post else None


@dataclass(frozen=True)
class Judged:
    """What a reader has made of a map."""

    outlined: Outlined
    file: str
    number: int | None = None
    accepted: bool = False
    chosen_contrast: Contrast | None = None

    @property
    def kind(self) -> Kind | None:
        return Kind.of(self.outlined.on.about.quantity, self.chosen_contrast or self.outlined.contrast)


def slices_of(maps: Sequence[Judged], ranges: Ranges) -> list[MapSlice]:
    """The maps are in the order of scanning."""
    planes = _planes([each.outlined.on for each in maps])
    first_post = next((place for place, each in enumerate(maps) if each.kind is Kind.POST_T1), len(maps))
    slices = []
    for place, each in enumerate(maps):
        outlined, about = each.outlined, each.outlined.on.about
        after_contrast = place > first_post and about.quantity is not Quantity.T1
        slices.append(
            MapSlice(
                digest=outlined.on.digest,
                file=each.file,
                quantity=about.quantity,
                series=about.series,
                number=each.number,
                kind=each.kind,
                after_contrast=after_contrast,
                level=outlined.level,
                plane=planes[place],
                regions=outlined.values,
                segments=outlined.segments if each.kind else {},
                accepted=each.accepted and bool(outlined.values),
                normal_ms=ranges(about.scanner, each.kind) if each.kind and not after_contrast else None,
            )
        )
    _choose_leaders(slices, [each.outlined.proposal.depth for each in maps])
    return slices


def _planes(maps: Sequence[Map]) -> list[int]:
    """Numbers them from 1."""
    firsts: list[Map] = []
    numbers = []
    for each in maps:
        same = (number for number, first in enumerate(firsts, 1) if _share_a_plane(first, each))
        if (number := next(same, None)) is None:
            firsts.append(each)
        numbers.append(number or len(firsts))
    return numbers


def _share_a_plane(one: Map, other: Map) -> bool:
    middle = other.plane.in_patient(np.multiply(other.fit.ms.shape, other.pixel_mm)[::-1] / 2)
    is_parallel = abs(one.plane.normal @ other.plane.normal) >= np.cos(np.radians(SAME_PLANE_DEGREES))
    return bool(is_parallel and abs(one.plane.distance_mm(middle)) <= SAME_PLANE_MM)


def _choose_leaders(slices: Sequence[MapSlice], depths: Sequence[float | None]) -> None:
    """A slice is repeated because it was poor, so the last counts, unless a reader has accepted only another."""
    native_planes: set[int] = set()

    def demerit(place: int) -> tuple[float, ...]:
        own, depth = slices[place], depths[place]
        # From the middle of its third of the ventricle.
        off_centre = 0 if depth is None else round(abs(3 * depth % 1 - 0.5), 1)
        is_unpaired = own.kind is Kind.POST_T1 and own.plane not in native_planes
        return own.after_contrast, is_unpaired, LEVELS_BY_MERIT.index(own.level), not own.accepted, off_centre, -place

    for kind in Kind:
        ordered = [slices[place] for place in sorted(range(len(slices)), key=demerit) if slices[place].kind is kind]
        if first := next((each for each in ordered if SEPTUM in each.regions), None):
            first.leads = True
        for level in Level:
            if first := next((each for each in ordered if each.level is level and each.segments), None):
                first.leads_level = True
        if kind is Kind.NATIVE_T1:
            native_planes = {each.plane for each in ordered if each.leads or each.leads_level}
