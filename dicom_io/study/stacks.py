"""Builds stacks from loops, never mixing two passes through the heart."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import mean, median

import numpy as np

from dicom_io.study import gating
from dicom_io.study.frames import Frame
from dicom_io.study.loops import SAME_POSITION_MM, Loop, parallel
from dicom_io.study.plane import Plane
from pipeline.imaging.series import MIN_SLICES

# A second pass covers this much of the first. Less than that is a few repeated slices.
SECOND_PASS_SHARE = 0.6
# A repeat at a heart rate this far from the stack's shows another state of the heart.
SAME_RHYTHM = 1.3
# A slice that was planned again this far off still belongs to the stack: its area changes by half a percent.
MAX_TILT_DEGREES = 6.0
BETWEEN_SLICES = "it lies between the slices of the stack"


@dataclass(frozen=True)
class Dropped:
    """Images that were acquired as part of a stack, and are not in it."""

    why: str
    # Along the stack's normal. None if their headers do not say.
    depth_mm: float | None


@dataclass(frozen=True)
class Stack:
    loops: tuple[Loop, ...]  # from the base to the apex
    # Loops of the same pass that are not used, each with its reason.
    passed_over: tuple[tuple[Loop, str], ...]
    dropped: tuple[Dropped, ...] = ()

    @cached_property
    def plane(self) -> Plane:
        """The grid that every slice is put on."""
        return common_plane(self.loops)

    @cached_property
    def normal(self) -> np.ndarray:
        return self.plane.normal

    @cached_property
    def positions_mm(self) -> list[float]:
        return [loop.plane.depth_mm(self.normal) for loop in self.loops]

    @property
    def frames(self) -> list[Frame]:
        return [frame for loop in self.loops for frame in loop.frames]

    @cached_property
    def frames_by_phase(self) -> list[list[Frame]]:
        """By phase, then slice."""
        return gating.frames_by_phase(self.loops)

    def slices_beside(self, dropped: Dropped) -> list[int]:
        """The one or two slices that it would lie next to. Without a position it may belong at either end."""
        last = len(self.loops) - 1
        if dropped.depth_mm is None:
            return [0, last]
        after = int(np.searchsorted(self.positions_mm, dropped.depth_mm))
        return [index for index in (after - 1, after) if 0 <= index <= last]

    @property
    def name(self) -> str:
        numbers = sorted({frame.series_number or 0 for frame in self.frames})
        series = f"series {numbers[0]}" if len(numbers) == 1 else f"series {numbers[0]} to {numbers[-1]}"
        began = min(loop.order[0] for loop in self.loops) % 86400
        return series + (f", begun at {began // 3600:02.0f}:{began % 3600 // 60:02.0f}" if began else "")

    @property
    def key(self) -> str:
        """Names the stack for a reader who wants it used."""
        return min(self.loops, key=lambda loop: loop.order).first.sop_uid

    @property
    def preference(self) -> tuple[object, ...]:
        """The scanner's own, plain, resting stack with the most slices. Rest comes before stress."""
        contrast = self.loops[0].first.contrast
        return (
            contrast.derived,
            contrast.called_tagged,
            contrast.stress,
            -len(self.loops),
            min(loop.order for loop in self.loops),
        )


def build_stacks(loops: list[Loop]) -> list[Stack]:
    """Every loop ends up in a stack, however short, or among a stack's passed-over loops."""
    stacks = []
    for family in _with_tilted_slices(_families(loops)):
        normal = common_plane(family).normal
        placed = [(loop.plane.depth_mm(normal), loop) for loop in sorted(family, key=lambda loop: loop.order)]
        stacks += [_one_loop_per_slice(run, normal) for run in _passes(placed)]
    return sorted(stacks, key=lambda stack: stack.preference)


def common_plane(loops: Sequence[Loop]) -> Plane:
    """The middle slice among those that share the commonest matrix and orientation, or else the most central one."""
    by_layout = defaultdict(list)
    for plane in (loop.plane for loop in loops):
        by_layout[plane.shape, tuple(np.round([*plane.pixel_mm, *plane.orientation], 2))].append(plane)
    most = max(map(len, by_layout.values()))
    tied = [alike[most // 2] for alike in by_layout.values() if len(alike) == most]
    return min(tied, key=lambda plane: round(mean(plane.degrees_from(other.normal) for other in tied), 1))


def _families(loops: list[Loop]) -> list[list[Loop]]:
    """Parallel loops of one contrast."""
    families: list[list[Loop]] = []
    for loop in sorted(loops, key=lambda loop: loop.order):
        alike = (f for f in families if f[0].first.contrast == loop.first.contrast and parallel(f[0].plane, loop.plane))
        if family := next(alike, None):
            family.append(loop)
        else:
            families.append([loop])
    return families


def _with_tilted_slices(families: list[list[Loop]]) -> list[list[Loop]]:
    """Moves slices that are a few degrees off into a larger family that has none at their level."""
    hosts: list[list[Loop]] = []
    for family in sorted(families, key=len, reverse=True):
        for host in hosts:
            if family and (moving := _fitting_into(host, family)):
                host += moving
                family = [loop for loop in family if loop not in moving]
        if family:
            hosts.append(family)
    return hosts


def _fitting_into(host: list[Loop], family: list[Loop]) -> list[Loop]:
    if host[0].first.contrast != family[0].first.contrast:
        return []
    normal = common_plane(host).normal
    near = [loop for loop in family if loop.plane.degrees_from(normal) <= MAX_TILT_DEGREES]
    if not near:
        return []
    taken = np.array([loop.plane.depth_mm(normal) for loop in host])
    room_mm = 0.7 * (host[0].first.thickness_mm or 6.0)
    fitting = [loop for loop in near if np.abs(taken - loop.plane.depth_mm(normal)).min() > room_mm]
    # More overlap than this makes it a second pass, which keeps all of its slices.
    return fitting if len(near) - len(fitting) <= 2 else []


Placed = list[tuple[float, Loop]]


def _levels(placed: Placed) -> list[float]:
    levels: list[float] = []
    for position in sorted(position for position, _ in placed):
        if not levels or position - levels[-1] > SAME_POSITION_MM:
            levels.append(position)
    return levels


def _passes(placed: Placed) -> list[Placed]:
    by_series = defaultdict(list)
    for entry in placed:
        by_series[entry[1].first.series_uid].append(entry)
    # A series that is a stack by itself is tried whole, however its times interleave with another's.
    whole = [series for series in by_series.values() if len(_levels(series)) >= MIN_SLICES]
    if len(whole) > 1:
        placed = [entry for series in by_series.values() for entry in series]
    cuts = [cut for cut in range(MIN_SLICES, len(placed) - MIN_SLICES + 1) if _two_passes(placed[:cut], placed[cut:])]
    if not cuts:
        return [placed]

    def merit(cut: int) -> tuple[int, bool, float]:
        before, after = placed[cut - 1][1], placed[cut][1]
        slices = len(_levels(placed[:cut])) + len(_levels(placed[cut:]))
        return slices, before.first.series_uid != after.first.series_uid, after.order[0] - before.order[0]

    best = max(cuts, key=merit)
    return _passes(placed[:best]) + _passes(placed[best:])


def _two_passes(earlier: Placed, later: Placed) -> bool:
    first, second = _levels(earlier), _levels(later)
    fewer, more = sorted((len(first), len(second)))
    own_series = [{loop.first.series_uid for _, loop in part} for part in (earlier, later)]
    separate_series = own_series[0] != own_series[1] and all(len(series) == 1 for series in own_series)
    if fewer < max(MIN_SLICES, 0 if separate_series else SECOND_PASS_SHARE * more):
        return False
    union = _levels(earlier + later)
    if len(first) + len(second) - len(union) >= max(
        SECOND_PASS_SHARE * (fewer if separate_series else more), MIN_SLICES - 1
    ):
        return True
    # The passes may be offset from each other. Odd slices and then even ones are one pass: they do not overlap.
    shared_mm = min(first[-1], second[-1]) - max(first[0], second[0])
    if shared_mm < 0.5 * min(first[-1] - first[0], second[-1] - second[0]):
        return False
    gaps = np.diff(union)
    crowded = np.quantile(gaps, 0.25) < 0.9 * (earlier[0][1].first.thickness_mm or 0) or not _even(gaps)
    return _even(np.diff(first)) and _even(np.diff(second)) and bool(crowded or separate_series)


def _even(gaps: np.ndarray) -> bool:
    return bool(np.mean(np.abs(gaps / np.median(gaps) - 1) < 0.15) >= 0.75)


def _one_loop_per_slice(placed: Placed, normal: np.ndarray) -> Stack:
    beats = [loop.beat_ms for _, loop in placed if loop.beat_ms]
    usual_beat = median(beats) if beats else None

    def merit(loop: Loop) -> tuple[object, ...]:
        steady = not (usual_beat and loop.beat_ms) or 1 / SAME_RHYTHM < loop.beat_ms / usual_beat < SAME_RHYTHM
        return -loop.missing, steady, loop.order

    levels, chosen, passed_over = _levels(placed), [], []
    for level in levels:
        here = sorted((loop for position, loop in placed if 0 <= position - level <= SAME_POSITION_MM), key=merit)
        chosen.append(here.pop())
        passed_over += [(loop, "another breath-hold at the same position was used") for loop in here]
    while (stray := _off_lattice(levels)) is not None:
        del levels[stray]
        passed_over.append((chosen.pop(stray), BETWEEN_SLICES))
    if common_plane(chosen).normal @ normal < 0:
        chosen.reverse()
    chosen = gating.with_missing_ends(chosen)
    passed_over += [(loop, loop.shortfall) for loop in chosen if loop.shortfall]
    return Stack(tuple(loop for loop in chosen if not loop.shortfall), tuple(passed_over))


def _off_lattice(levels: list[float]) -> int | None:
    """A slice that crowds its neighbour, such as the single short-axis cine that planned the stack."""
    gaps = np.diff(levels)
    if len(levels) <= MIN_SLICES or gaps.min() >= 0.6 * (spacing := float(np.sort(gaps)[len(gaps) // 2])):
        return None
    # Two slices in three missing would make the true spacing look like crowding.
    if np.mean(gaps < 1.1 * gaps.min()) >= 0.3:
        return None

    def misfit(index: int) -> float:
        steps = (np.array(levels) - levels[index]) / spacing
        return float(np.abs(steps - steps.round()).sum())

    tightest = int(gaps.argmin())
    return max(tightest, tightest + 1, key=misfit)
