"""Segments a cine stack: a light scout for every phase, then the ensemble for ED and ES."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from pipeline.cine.manifest import SegmenterSpec
from pipeline.cine.measurement.phases import find_ed_and_es
from pipeline.cine.segmentation import framing
from pipeline.cine.segmentation.anatomy import tidy
from pipeline.cine.segmentation.cycle import Follower, crops, follow_on_host
from pipeline.cine.segmentation.ensemble import fuse, with_whole_rv
from pipeline.cine.segmentation.mirroring import VIEWS, over_views
from pipeline.cine.segmentation.preprocessing import InUnitRange, Scaled, best_labels, standardise, with_neighbours
from pipeline.cine.segmented import AS_FOUND, ChosenPhases, Cycle, Doubts, Segmented
from pipeline.errors import Rejection
from pipeline.imaging.arrays import Floats, Labels
from pipeline.imaging.contours import Contours, DrawnBy, Structure
from pipeline.imaging.series import ImageSeries
from pipeline.imaging.window import Window
from pipeline.inference.backend import Network

NetworkSource = Callable[[str, tuple[int, ...]], Network]


@dataclass(frozen=True)
class Opinions:
    """Each member's probabilities, by ED or ES, slice, class, and the window's rows and columns."""

    window: Window
    phases: tuple[int, int]
    cycle: Cycle | None
    members: Mapping[str, Floats]


class Segmenter:
    def __init__(
        self, spec: SegmenterSpec, networks: NetworkSource, followers: Mapping[int, Follower] | None = None
    ) -> None:
        """`followers` take the scout's pass over every phase off the host, for windows of these sides."""
        self.spec = spec
        self._networks, self._followers = networks, followers or {}

    def only(self, member: str) -> "Segmenter":
        """One member alone, which takes every mirrored view to make up for the others."""
        spec = self.spec.model_copy(update={"members": {member: 1.0}, "mirrored_views": len(VIEWS)})
        return Segmenter(spec, self._networks, self._followers)

    def segment(self, cine: ImageSeries, chosen: ChosenPhases = AS_FOUND) -> Segmented:
        opinions = self.run_members(cine, chosen)
        scores = fuse(opinions.members, self.spec.members, self.spec.fusion)
        return on_input_grid(cine, opinions, with_whole_rv(scores, self.spec.rv_weight))

    def run_members(self, cine: ImageSeries, chosen: ChosenPhases = AS_FOUND) -> Opinions:
        pixels, window, cycle_window = self._frame(cine)
        shown = with_neighbours(pixels.shape[1], self.spec.neighbours)
        shape = (shown.shape[1], *window.shape)
        cycle, phases = None, (0, 1)
        if not cine.ed_and_es_only:
            cycle = _measured_cycle(cine, cycle_window, self.follow(pixels, cycle_window, shown))
            phases = _chosen_phases(cycle, chosen)
        batch = crops(pixels[list(phases)], window, bool(self.spec.crop))[:, shown].reshape(-1, *shape)
        networks = {name: self._networks(name, shape) for name in self.spec.members}
        pixel_mm2 = cine.geometry.pixel_area_mm2 * window.step[0] * window.step[1]
        # Strain is tracked from a whole cine's ED, where a tenth of a millimetre of wall is a point of it.
        tracked_from = 0 if cine.ed_and_es_only else len(shown)
        means = over_views(networks, batch, self.spec.mirrored_views, pixel_mm2, leading_in_full=tracked_from)
        members = {name: mean.reshape(2, -1, *mean.shape[1:]) for name, mean in means.items()}
        return Opinions(window, phases, cycle, members)

    def follow(self, pixels: Scaled, window: Window, shown: np.ndarray) -> Labels:
        if follower := self._followers.get(window.shape[0]):
            return follower(pixels, window, shown)
        scout = self._networks(self.spec.scout, (shown.shape[1], *window.shape))
        return follow_on_host(scout, pixels, window, shown, bool(self.spec.crop))

    def _frame(self, cine: ImageSeries) -> tuple[Scaled, Window, Window]:
        """The scaled pixels, the members' window and the scout's."""
        if (crop := self.spec.crop) is None:
            window = framing.whole_slice(cine.pixels.shape[2:])
            return standardise(cine.pixels.reshape(len(cine.pixels), 1, -1)).reshape(cine.pixels.shape), window, window
        pixels = InUnitRange(cine.pixels)
        scout = self._networks(self.spec.scout, (2 * self.spec.neighbours + 1, crop.pixels, crop.pixels))
        return pixels, *framing.find_heart(pixels[0], cine.geometry, crop, self.spec.neighbours, scout)


def on_input_grid(cine: ImageSeries, opinions: Opinions, scores: Floats) -> Segmented:
    """Takes the scores back to the input's grid before choosing labels, which keeps the edges smooth."""
    shape = cine.pixels.shape[2:]

    def pasted(planes: Floats) -> Labels:
        return best_labels(np.stack([opinions.window.paste(p, shape, outside=n == 0) for n, p in enumerate(planes)]))

    raw = np.array([[pasted(planes) for planes in volume] for volume in scores])
    labels = np.stack([tidy(volume) for volume in raw])
    slab_ml = cine.geometry.slab_mm * cine.geometry.pixel_area_mm2 / 1000
    # Clearing a whole slice beyond the base is routine. Islands beside the heart are not.
    stray_ml = ((raw > 0) & (labels == 0)).sum(axis=(2, 3)) * slab_ml * labels.any(axis=(2, 3))

    votes = np.stack([best_labels(member) for member in opinions.members.values()])
    # For the same reason, only the heart's own slices and the next one at each end can be in dispute.
    in_reach = ndimage.binary_dilation(labels.any(axis=(0, 2, 3)))
    window_ml = slab_ml * opinions.window.step[0] * opinions.window.step[1] * in_reach

    def disputed_ml(structure: Structure) -> np.ndarray:
        claimed = votes == structure
        return np.asarray((claimed.any(axis=0) & ~claimed.all(axis=0)).sum(axis=(2, 3)) * window_ml)

    edv, esv = ((votes == Structure.LV).sum(axis=(3, 4)) @ window_ml).T
    ef_spread = float(np.ptp(100 * esv / np.maximum(edv, 1)))
    lv, rv, muscle = map(disputed_ml, (Structure.LV, Structure.RV, Structure.MYOCARDIUM))
    doubts = Doubts(lv, rv, muscle, stray_ml, ef_spread)
    return Segmented(Contours(cine.geometry, labels, opinions.phases, DrawnBy.BUNDLE), opinions.cycle, doubts)


def _measured_cycle(cine: ImageSeries, window: Window, labels: Labels) -> Cycle:
    labels = np.stack([tidy(volume) for volume in labels])
    slab_ml = cine.geometry.slab_mm * cine.geometry.pixel_area_mm2 * window.step[0] * window.step[1] / 1000
    lv_ml, rv_ml = (
        np.count_nonzero(labels == cavity, axis=(2, 3)) @ slab_ml for cavity in (Structure.LV, Structure.RV)
    )
    return Cycle(window, labels, lv_ml, rv_ml)


def _chosen_phases(cycle: Cycle, chosen: ChosenPhases) -> tuple[int, int]:
    ed, es = find_ed_and_es(cycle.lv_ml)
    ed = ed if chosen.ed is None else chosen.ed
    es = es if chosen.es is None else chosen.es
    if max(ed, es) >= len(cycle.lv_ml):
        raise Rejection(f"Phase {max(ed, es) + 1} was asked for, and the stack has {len(cycle.lv_ml)}.")
    if ed == es and chosen != AS_FOUND:
        raise Rejection(f"ED and ES would both be phase {ed + 1}.")
    return ed, es
