"""Finds the large arteries in a plane: where bright blood moves fastest, in one pulse a beat."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from pipeline.flow.background import Background
from pipeline.flow.curve import LATE_PEAK, Curve, curve_through, is_early, volumes
from pipeline.flow.follow import followed, outline_at
from pipeline.flow.plane import Beat, FlowPlane
from pipeline.flow.track import Track, elongation
from pipeline.imaging.arrays import Floats, Values

GRID_MM = 3.0
MOST_SEEDS, MOST_FOLLOWED = 10, 6
# Of the strongest seed's pulse, and of the VENC.
WEAKEST_SHARE, WEAKEST = 0.2, 0.03
LEAST_DIAMETER_MM, GREAT_MM = 11.0, 20.0
# Of the greatest flow in the plane at any moment. Smaller vessels are left for the reader to add.
LEAST_FLOW_SHARE = 0.15
# Arteries in one plane peak within this time of one another.
SAME_PULSE_MS = 100.0
# An artery passes most of its forward volume within this time around its peak. Veins and atria take the whole beat.
PULSE_MS, PULSE_SHARE = (-150.0, 200.0), 0.62
MOST_BACKWARD = 0.8
# A vessel that runs along the plane is longer than this, or lacks an edge of this steepness on too many rays.
LONGEST, EDGE_PER_MM, ENCLOSED = 2.0, 0.06, 0.7


@dataclass(frozen=True, eq=False)
class Vessel:
    track: Track
    curve: Curve
    # The share of its outline that lies on an edge.
    enclosed: float
    beat: Beat

    @property
    def centre(self) -> Values:
        return np.asarray(self.track.centres[self.curve.systole])

    @property
    def diameter_mm(self) -> float:
        return float(20 * np.sqrt(self.curve.areas_cm2[self.curve.systole] / np.pi))

    @property
    def elongation(self) -> float:
        return elongation(self.track.radii[self.curve.systole])

    @property
    def greatest_flow(self) -> float:
        return float(self.curve.corrected[self.curve.systole])

    @property
    def forward(self) -> float:
        return volumes(self.curve.corrected, self.beat)[0]

    @property
    def pulses(self) -> bool:
        flow, apart = self.curve.corrected, self.beat.apart_ms(self.curve.systole)
        forward, backward = volumes(flow, self.beat)
        in_pulse, _ = volumes(flow * ((PULSE_MS[0] <= apart) & (apart <= PULSE_MS[1])), self.beat)
        return in_pulse > PULSE_SHARE * forward and backward < MOST_BACKWARD * forward

    @property
    def is_scrambled(self) -> bool:
        """It is as wide as a great artery, and aliasing leaves neither its pulse nor its direction to judge by."""
        return self.curve.aliased and self.diameter_mm >= GREAT_MM

    @property
    def is_artery(self) -> bool:
        """One that is cut across, and so can be measured."""
        return (self.pulses or self.is_scrambled) and self.enclosed >= ENCLOSED and self.elongation < LONGEST


def systolic_vessels(plane: FlowPlane, background: Background | None) -> list[Vessel]:
    """Whatever is large and flows most in systole, with the greatest flow first."""
    keys: list[tuple[float, int, Track, float]] = []
    for frame, seed, speed in _seeds(plane):
        if any(key.holds(0, seed) for _, _, key, _ in keys):
            continue
        key, steepness = outline_at(plane, frame, seed)
        is_new = not any(other.holds(0, key.centres[0]) or key.holds(0, other.centres[0]) for _, _, other, _ in keys)
        if is_new and key.holds(0, seed) and 2 * key.radii.mean() >= LEAST_DIAMETER_MM:
            keys.append((speed * np.square(key.radii).mean(), frame, key, float((steepness > EDGE_PER_MM).mean())))
    vessels = []
    for _, frame, key, enclosed in sorted(keys, key=lambda each: -each[0])[:MOST_FOLLOWED]:
        track = followed(plane, frame, key)
        vessels.append(
            Vessel(track, curve_through(plane, track.rings[:, None].tolist(), background), enclosed, plane.beat)
        )
    early = is_early(plane.beat)
    if not (arteries := [each for each in vessels if each.is_artery]):
        return []
    lead = max(arteries, key=lambda each: each.greatest_flow * (LATE_PEAK if early[each.curve.systole] else 1))
    in_time = np.abs(plane.beat.apart_ms(lead.curve.systole)) <= max(SAME_PULSE_MS, 1.5 * plane.beat.step_ms)
    least = LEAST_FLOW_SHARE * lead.greatest_flow
    kept = (
        each for each in vessels if each.is_scrambled or (each.greatest_flow >= least and in_time[each.curve.systole])
    )
    return sorted(kept, key=lambda each: -each.forward)


def _seeds(plane: FlowPlane) -> list[tuple[int, Values, float]]:
    """The frame, the place and the height of each peak of brightness times speed, the highest first."""
    if not plane.tissue.any():
        return []
    pulse = _pulse(plane)
    timely = pulse * np.where(is_early(plane.beat), 1, 1 / LATE_PEAK)[:, None, None]
    frames, highest = timely.argmax(axis=0), timely.max(axis=0)
    is_peak = (highest == ndimage.maximum_filter(highest, 5)) & (highest > WEAKEST_SHARE * highest.max())
    peaks = sorted(np.argwhere(is_peak & (pulse.max(axis=0) > WEAKEST)), key=lambda place: -highest[*place])
    cell_mm = plane.size_mm / highest.shape[::-1]
    return [(int(frames[*at]), (at[::-1] + 0.5) * cell_mm, float(highest[*at])) for at in peaks[:MOST_SEEDS]]


def _pulse(plane: FlowPlane) -> Floats:
    """On a coarse grid. Averaging the signal as a complex number cancels the noise of air, and survives aliasing."""
    grid = tuple(np.maximum(plane.size_mm / GRID_MM, 1).astype(int))
    usual = np.float32(np.median(plane.brightness.mean(axis=0)[plane.tissue]))
    signals = []
    for brightness, shares in zip(plane.brightness, plane.shares, strict=True):
        weights, angles = np.minimum(brightness / usual, 1), shares * np.float32(np.pi)
        parts = cv2.merge([weights * np.cos(angles), weights * np.sin(angles)])
        signals.append(cv2.GaussianBlur(cv2.resize(parts, grid, interpolation=cv2.INTER_AREA), (0, 0), 0.7))
    signal = np.array(signals).view(np.complex64)[..., 0]
    # Against the pixel's own mean, so that neither an offset nor a steady flow counts.
    mean = signal.mean(axis=0)
    pulse = np.square(np.abs(signal)) * np.abs(np.angle(signal * mean.conj())) / np.pi
    return np.asarray(ndimage.gaussian_filter(pulse, (0.7, 1.2, 1.2), mode=("wrap", "nearest", "nearest")))
