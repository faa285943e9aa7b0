"""The dips in a vessel's diameter."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pipeline.angio.measurement.centrelines import Points, normals
from pipeline.angio.measurement.profiles import Obstacle, Profile
from pipeline.angio.measurement.sections import Values

# In percent. A narrowing ends where the vessel is back within the first of its reference.
RECOVERED, SLIGHTEST = 10, 12
# Two dips are two narrowings if the vessel between them regains this share of the milder one.
REGAINED = 0.6
# If a hidden part of a narrowing may be this many points tighter than the clear part, it has no figure.
MOST_HIDDEN = 8


@dataclass(frozen=True)
class Narrowing:
    profile: Profile
    # These index the profile's points.
    stretch: slice
    narrowest: int

    @property
    def point(self) -> Points:
        return np.asarray(self.profile.points[self.narrowest])

    @property
    def points(self) -> Points:
        return self.profile.points[self.stretch]

    @property
    def obstacle(self) -> Obstacle:
        return Obstacle(self.profile.obstacle[self.narrowest])

    @property
    def stenosis_pct(self) -> float:
        return float(self.profile.stenosis_pct[self.narrowest])

    @property
    def reference(self) -> float:
        return float(self.profile.reference[self.narrowest])

    @property
    def length(self) -> float:
        return float(len(self.points))

    @property
    def outline(self) -> Points:
        """Of the vessel as it would be without the narrowing."""
        half = (normals(self.profile.points) * self.profile.reference[:, None] / 2)[self.stretch]
        return np.concatenate([self.points + half, (self.points - half)[::-1]])


def distinct_peaks(stenosis: Values) -> NDArray[np.intp]:
    """scipy.signal can find them, and takes as long to load as two angiograms take to read."""
    values = np.r_[0, stenosis, 0]
    changes = np.flatnonzero(np.diff(values))
    rises = np.diff(values)[changes] > 0
    # A level top has its peak in the middle.
    tops = ((changes[:-1] + 1 + changes[1:]) // 2)[rises[:-1] & ~rises[1:]]

    def is_regained(onwards: Values) -> bool:
        before_a_tighter_one = onwards[np.maximum.accumulate(onwards) == onwards[0]]
        return bool(onwards[0] - before_a_tighter_one.min() >= REGAINED * onwards[0])

    peaks = [at for at in tops if values[at] >= SLIGHTEST and is_regained(values[at:]) and is_regained(values[at::-1])]
    return np.array(peaks, np.intp) - 1


def find_narrowings(profile: Profile) -> list[Narrowing]:
    stenosis = profile.stenosis_pct
    peaks = distinct_peaks(stenosis)
    saddles = [int(first + stenosis[first:second].argmin()) for first, second in pairwise(peaks)]
    ends = np.unique(np.r_[0, saddles, np.flatnonzero(stenosis < RECOVERED), len(stenosis) - 1]).astype(int)
    narrowings = []
    for peak in peaks[profile.own[peaks]]:
        after = int(np.clip(np.searchsorted(ends, peak), 1, len(ends) - 1))
        narrowings.append(narrowing_in(profile, slice(int(ends[after - 1]), int(ends[after]) + 1)))
    return narrowings


def narrowing_in(profile: Profile, stretch: slice) -> Narrowing:
    """Its narrowest point is a clear one, unless that would pass over a much tighter one that is hidden."""
    ranking = profile.stenosis_pct + MOST_HIDDEN * profile.clear
    return Narrowing(profile, stretch, stretch.start + int(ranking[stretch].argmax()))
