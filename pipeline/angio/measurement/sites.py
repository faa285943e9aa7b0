"""The places on the key frame that are suspected of stenosis, and what each measures across the run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pipeline.angio.lesions import Suspect
from pipeline.angio.measurement.centrelines import Points, values_at
from pipeline.angio.measurement.frame import MeasuredFrame
from pipeline.angio.measurement.narrowings import Narrowing, find_narrowings, narrowing_in
from pipeline.angio.measurement.profiles import Obstacle, Profile
from pipeline.angio.preprocessing import Image, Mask
from pipeline.angio.result import CANDIDATE_PCT

# Outside the networks' marks, a narrowing needs this figure and this probability. Without one, most are artefacts.
UNMARKED_PCT, UNMARKED_PROBABILITY = 50, 0.35
# As in the SYNTAX score, narrowings that are under this many reference diameters apart are one lesion.
TANDEM_DIAMETERS = 3
# A hidden narrowing is listed beside a measured one of the same mark if it may be this many points tighter.
HIDDEN_TIGHTER_PCT = 15
# In pixels of the square: half the side of the patch that is sought in another frame, how far a heartbeat moves it,
# and how far from the place that is found the vessel may lie.
PATCH, TRAVEL, TOLERANCE = 56, 72, 14
# As a share of the patch's difference from a blank.
MOST_UNLIKE = 0.7


@dataclass(frozen=True)
class Site:
    # On the key frame.
    narrowing: Narrowing
    # One for each frame on which it is measurable.
    readings: list[Narrowing]
    frames_tried: int

    @property
    def percents(self) -> list[int]:
        return [round(each.stenosis_pct) for each in self.readings]

    @property
    def unconfirmed(self) -> bool:
        """The run has frames enough to check a reading, and none of the others shows the place clearly."""
        return len(self.readings) == 1 and self.frames_tried >= 3

    @property
    def persists(self) -> bool:
        """On most of the frames on which it is measurable."""
        narrow = sum(percent >= CANDIDATE_PCT for percent in self.percents)
        return 2 * narrow > len(self.readings) and not self.unconfirmed


def find_sites(
    key: MeasuredFrame, marks: Sequence[Suspect], others: Sequence[MeasuredFrame]
) -> tuple[list[Site], list[Suspect]]:
    """Also gives the marks through which no vessel could be followed."""
    narrowings = [each for profile in key.profiles for each in find_narrowings(profile)]
    regions = [ndimage.maximum_filter(mark.mask, 7) for mark in marks]

    def suspected(each: Narrowing) -> bool:
        likely = values_at(key.narrowed, each.points).max() >= UNMARKED_PROBABILITY
        marked = any(_lies_in(each, region) for region in regions)
        return marked or bool(likely and each.stenosis_pct >= UNMARKED_PCT)

    tight = [each for each in narrowings if round(each.stenosis_pct) >= CANDIDATE_PCT and suspected(each)]
    measured = [each for each in tight if not each.obstacle]
    chosen, lost = list(_joined(measured)), []
    for mark, region in zip(marks, regions, strict=True):
        clear = [each.stenosis_pct for each in measured if _lies_in(each, region)]
        # Any twig that leaves a marked vessel is narrow and hidden at its origin.
        longest = max((len(_marked_points(profile, region)) for profile in key.profiles), default=0)
        on_main = [each for each in tight if 2 * len(_marked_points(each.profile, region)) >= longest]
        hidden = _tightest([each for each in on_main if each.obstacle and _lies_in(each, region)])
        if hidden and hidden.stenosis_pct > max(clear, default=0) + HIDDEN_TIGHTER_PCT:
            chosen.append(hidden)
        elif not clear and (whole := _whole_mark(key, region)):
            chosen.append(whole)
        elif not clear:
            lost.append(mark)

    def site(narrowing: Narrowing) -> Site:
        seen = [narrowing, *(_followed(narrowing, key, other) for other in others)]
        return Site(narrowing, [each for each in seen if each and not each.obstacle], len(seen))

    return [site(each) for each in chosen], lost


def _lies_in(narrowing: Narrowing, region: Mask) -> bool:
    """A mark may cover only one end of a long narrowing."""
    tight = narrowing.profile.stenosis_pct[narrowing.stretch].round() >= CANDIDATE_PCT
    return bool(values_at(region, narrowing.points[tight]).any())


def _marked_points(profile: Profile, region: Mask) -> NDArray[np.intp]:
    return np.flatnonzero(profile.own & values_at(region, profile.points))


def _tightest(narrowings: Sequence[Narrowing]) -> Narrowing | None:
    return max(narrowings, key=lambda each: each.stenosis_pct, default=None)


def _joined(narrowings: Sequence[Narrowing]) -> Iterator[Narrowing]:
    """They must come in their order along each vessel."""
    last: Narrowing | None = None
    for each in narrowings:
        near = last and each.stretch.start - last.stretch.stop < TANDEM_DIAMETERS * each.reference
        if last and near and last.profile is each.profile:
            tighter = each if each.stenosis_pct > last.stenosis_pct else last
            last = Narrowing(each.profile, slice(last.stretch.start, each.stretch.stop), tighter.narrowest)
            continue
        if last:
            yield last
        last = each
    if last:
        yield last


def _whole_mark(frame: MeasuredFrame, region: Mask) -> Narrowing | None:
    """For a mark with no tight narrowing. It gets no figure if it is mostly hidden, or if the vessel stops in it."""
    crossings = [(each, _marked_points(each, region)) for each in frame.profiles]
    if not any(len(inside) > 1 for _, inside in crossings):
        return None
    profile, inside = max(crossings, key=lambda pair: len(pair[1]))
    stretch, hidden = slice(int(inside[0]), int(inside[-1]) + 1), inside[~profile.clear[inside]]
    if inside[-1] == len(profile.points) - 1:
        return Narrowing(profile, stretch, int(inside[-1]))
    if 2 * len(hidden) > len(inside):
        return Narrowing(profile, stretch, int(hidden[len(hidden) // 2]))
    clear = inside[profile.clear[inside]]
    return Narrowing(profile, stretch, int(clear[profile.stenosis_pct[clear].argmax()]))


def _followed(narrowing: Narrowing, key: MeasuredFrame, other: MeasuredFrame) -> Narrowing | None:
    """The same stretch of vessel on another frame, if it can be found."""
    place = _same_place(narrowing.point, key.contrast, other.contrast)
    # Where a vessel stops, a figure from a frame on which it runs on would be of another place.
    if place is None or not other.profiles or narrowing.obstacle is Obstacle.END:
        return None

    def remoteness(profile: Profile) -> np.ndarray:
        """A branch may pass nearer than the vessel itself, so another calibre counts as distance."""
        unlike = TOLERANCE * np.abs(np.log(profile.reference / narrowing.reference))
        return np.where(profile.own, np.hypot(np.linalg.norm(profile.points - place, axis=1), unlike), np.inf)

    distances = [remoteness(each) for each in other.profiles]
    profile, distance = min(zip(other.profiles, distances, strict=True), key=lambda pair: float(pair[1].min()))
    if distance.min() > TOLERANCE:
        return None
    middle = int(distance.argmin())
    return narrowing_in(profile, slice(max(middle - TOLERANCE, 0), middle + TOLERANCE + 1))


def _same_place(point: Points, first: Image, second: Image) -> Points | None:
    """By the pattern of the vessels around it, at half size."""

    def around(image: Image, reach: int) -> np.ndarray:
        cut = cv2.getRectSubPix(image, (2 * reach, 2 * reach), tuple(point))
        return cv2.GaussianBlur(cv2.resize(cut, (reach, reach), interpolation=cv2.INTER_AREA), (0, 0), 1)

    # A normalised correlation would find perfect matches in the blank between the vessels.
    patch = around(first, PATCH)
    difference, _, corner, _ = cv2.minMaxLoc(cv2.matchTemplate(around(second, PATCH + TRAVEL), patch, cv2.TM_SQDIFF))
    return point + 2 * np.array(corner) - TRAVEL if difference < MOST_UNLIKE * np.square(patch).sum() else None
