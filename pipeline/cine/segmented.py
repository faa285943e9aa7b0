"""Contours, with what the networks noticed while they drew them. This is what passes from `segment` to `quantify`."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pipeline.imaging.arrays import Labels, Values
from pipeline.imaging.contours import Contours, DrawnBy, Phase
from pipeline.imaging.window import Window
from pipeline.report.model import Software


@dataclass(frozen=True)
class ChosenPhases:
    """ED and ES as a reader wants them, counting from 0. None leaves the choice to the volume curve."""

    ed: int | None = None
    es: int | None = None


AS_FOUND = ChosenPhases()


@dataclass(frozen=True)
class Cycle:
    """Every phase, as the scout network saw it."""

    window: Window
    labels: Labels  # phase, slice, and the window's rows and columns
    lv_ml: Values
    rv_ml: Values


@dataclass(frozen=True)
class Doubts:
    """What the networks disagreed on, and what had to be tidied away. Arrays are by ED or ES, then slice."""

    disputed_lv_ml: Values
    disputed_rv_ml: Values
    disputed_myocardium_ml: Values
    stray_ml: Values
    lv_ef_spread_pct: float

    def only(self, kept: NDArray[np.bool_]) -> "Doubts":
        """Takes the slices that still count, by ED or ES and then slice, or by slice alone."""
        disputed_lv_ml = np.where(kept, self.disputed_lv_ml, 0)
        still_disputed = disputed_lv_ml.sum() / self.disputed_lv_ml.sum() if self.disputed_lv_ml.any() else 0
        return Doubts(
            disputed_lv_ml,
            np.where(kept, self.disputed_rv_ml, 0),
            np.where(kept, self.disputed_myocardium_ml, 0),
            np.where(kept, self.stray_ml, 0),
            float(self.lv_ef_spread_pct * still_disputed),
        )


@dataclass(frozen=True)
class Segmented:
    """Only `contours` is needed: those from a file have no cycle, no doubts and no software."""

    contours: Contours
    cycle: Cycle | None = None
    doubts: Doubts | None = None
    software: Software | None = None
    # What the networks drew, if it has been corrected since.
    automatic: Contours | None = None
    left_out_slices: tuple[int, ...] = ()
    # Of ED and of ES, where they were not contoured together.
    bundles: tuple[str, ...] = ()

    def bundle_of(self, phase: Phase) -> str | None:
        return self.bundles[phase] if self.bundles else self.software.bundle if self.software else None

    def redrawn(self, labels: Labels, drawn_by: DrawnBy) -> "Segmented":
        """What the networks doubted on a slice stops counting once someone has redrawn it."""
        untouched = np.asarray((labels == self.contours.labels).all(axis=(2, 3)))
        if untouched.all():
            return self
        return replace(
            self,
            contours=replace(self.contours, labels=labels, drawn_by=drawn_by),
            doubts=self.doubts.only(untouched) if self.doubts else None,
            automatic=self.automatic or self.contours,
        )

    def leaving_out(self, slices: Collection[int]) -> "Segmented":
        if not slices:
            return self
        kept = np.isin(np.arange(self.contours.labels.shape[1]), list(slices), invert=True)
        emptied = self.redrawn(np.where(kept[:, None, None], self.contours.labels, 0), DrawnBy.READER)
        return replace(emptied, doubts=self.doubts.only(kept) if self.doubts else None, left_out_slices=tuple(slices))
