"""What was measured in the networks' square, as the figures of a result, in the input's pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pipeline.angio.curves import Curve
from pipeline.angio.lesions import Suspect
from pipeline.angio.measurement.centrelines import Points, values_at
from pipeline.angio.measurement.frame import MeasuredFrame
from pipeline.angio.measurement.profiles import Obstacle, Profile
from pipeline.angio.measurement.sites import Site, find_sites
from pipeline.angio.outlines import trace
from pipeline.angio.preprocessing import Field
from pipeline.angio.result import Candidate, Vessel
from pipeline.angio.segments import BY_NUMBER, SEGMENTS, STENOSIS
from pipeline.formats.coco import Outline

WHY_NOT = {
    Obstacle.OVERLAP: "vessels overlap or branch there",
    Obstacle.THIN: "the vessel is too thin for the pixels",
    Obstacle.FAINT: "the vessel is too faint",
    Obstacle.END: "the vessel ends there, or leaves the picture",
}
ONE_FRAME = "it lies clear on only one frame of the run"
NO_VESSEL = "no vessel could be followed through it"
# A segment gets no diameter from less of its length than this.
LEAST_MEASURABLE_SHARE = 0.25


@dataclass(frozen=True)
class Figures:
    # Tightest first, with an outline for each.
    candidates: list[Candidate] = field(default_factory=list)
    outlines: list[Outline] = field(default_factory=list)
    other_marks: list[Candidate] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)

    @classmethod
    def of(
        cls, key: MeasuredFrame, marks: Sequence[Suspect], others: Sequence[MeasuredFrame], field: Field
    ) -> "Figures":
        sites, lost = find_sites(key, marks, others)
        sites.sort(key=lambda site: -float(np.median(site.percents or [0])))
        reported = [site for site in sites if site.persists]
        unfollowed = [
            Candidate(segment=None, box=_box(field.points_in_frame(trace(mark.mask))), not_measurable=NO_VESSEL)
            for mark in lost
        ]
        return cls(
            [_candidate(site, key, field) for site in reported],
            [Outline(STENOSIS, _in_frame(site.narrowing.outline, field)) for site in reported],
            [*(_candidate(site, key, field) for site in sites if not site.persists), *unfollowed],
            [_curve(profile, key, field) for profile in key.profiles if np.count_nonzero(profile.own) > 1],
        )

    @property
    def vessels(self) -> list[Vessel]:
        """One for each named segment through which a centreline runs."""
        diameters: dict[str | None, list[float | None]] = {}
        lengths: dict[str | None, float] = {}
        for curve in self.curves:
            for segment, diameter, step in zip(curve.segments, curve.diameter, np.gradient(curve.along), strict=True):
                diameters.setdefault(segment, []).append(diameter)
                lengths[segment] = lengths.get(segment, 0) + step
        vessels = []
        for segment in (number for number in BY_NUMBER if number in diameters):
            clear = [each for each in diameters[segment] if each is not None]
            share = len(clear) / len(diameters[segment])
            vessels.append(
                Vessel(
                    segment=segment,
                    length_px=round(lengths[segment]),
                    measurable_pct=round(100 * share),
                    median_diameter_px=round(float(np.median(clear)), 1) if share >= LEAST_MEASURABLE_SHARE else None,
                )
            )
        return vessels


def _candidate(site: Site, key: MeasuredFrame, field: Field) -> Candidate:
    narrowing = site.narrowing
    # The networks may leave the narrowest stretch itself unnamed.
    by_nearness = narrowing.points[np.linalg.norm(narrowing.points - narrowing.point, axis=1).argsort()]
    x, y = _in_frame(narrowing.point, field).round(1)
    candidate = Candidate(
        segment=next(filter(None, _segments(key, by_nearness)), None),
        box=_box(_in_frame(narrowing.outline, field)),
        narrowest_point=(x, y),
    )
    if not site.readings:
        return candidate.model_copy(update={"not_measurable": WHY_NOT[narrowing.obstacle]})
    if site.unconfirmed:
        return candidate.model_copy(update={"not_measurable": ONE_FRAME})
    stenosis = float(np.median(site.percents))
    reference = float(np.median([each.reference for each in site.readings])) * field.scale
    figures = {
        "diameter_stenosis_pct": round(stenosis),
        "stenosis_range_pct": (min(site.percents), max(site.percents)),
        "frames_measured": len(site.readings),
        "minimum_diameter_px": round(reference * (1 - stenosis / 100), 2),
        "reference_diameter_px": round(reference, 2),
        "length_px": round(narrowing.length * field.scale, 1),
    }
    return candidate.model_copy(update=figures)


def _curve(profile: Profile, key: MeasuredFrame, field: Field) -> Curve:
    own = profile.own
    obstacles = [WHY_NOT.get(each) for each in profile.obstacle[own].tolist()]

    def where_clear(values: np.ndarray) -> list[float | None]:
        scaled = (values[own] * field.scale).round(2).tolist()
        return [None if obstacle else value for value, obstacle in zip(scaled, obstacles, strict=True)]

    return Curve(
        points=_in_frame(profile.points[own], field).round(2).tolist(),
        segments=_segments(key, profile.points[own]),
        diameter=where_clear(profile.diameter),
        reference=where_clear(profile.reference),
        not_measurable=obstacles,
    )


def _segments(key: MeasuredFrame, points: Points) -> list[str | None]:
    return [SEGMENTS[each].number if each else None for each in values_at(key.categories, points).tolist()]


def _in_frame(points: Points, field: Field) -> Points:
    """In an outline, a pixel's centre is at a half."""
    return field.points_in_frame(points + 0.5)


def _box(points: Points) -> tuple[int, int, int, int]:
    (left, top), (right, bottom) = points.min(axis=0).round(), points.max(axis=0).round()
    return int(left), int(top), int(right - left), int(bottom - top)
