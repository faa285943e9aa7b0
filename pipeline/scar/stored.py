"""A measured stack as a result keeps it, and as a report lets it be shown."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from pipeline.formats.pixels import pack, unpack
from pipeline.imaging.arrays import Floats, Labels
from pipeline.scar.catalogue import NO_REFLOW_SHARE, SHARE
from pipeline.scar.report import WithScar
from pipeline.scar.tissue import INFARCT, Tissue


@dataclass(frozen=True)
class MaskedStack:
    images: Floats
    # The network's own, and those that were measured.
    automatic: Labels
    labels: Labels

    def save(self, path: Path) -> None:
        np.savez(path, images=pack(self.images), automatic=pack(self.automatic), labels=pack(self.labels))

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as kept:
            return cls(
                unpack(kept["images"], np.float32), *(unpack(kept[n], np.uint8) for n in ("automatic", "labels"))
            )

    def labels_in(self, report: WithScar) -> Labels:
        """Only what the report states is outlined. With no share stated, even a bare wall would read as a clear one."""
        values, labels = report.measurements, self.labels.copy()
        if SHARE not in values:
            labels[:] = 0
        elif not values[SHARE]:
            labels[np.isin(labels, INFARCT)] = Tissue.HEALTHY
        elif NO_REFLOW_SHARE not in values:
            labels[labels == Tissue.NO_REFLOW] = Tissue.SCAR
        return labels
