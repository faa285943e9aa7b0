"""Segments one study on each back end that this machine has, and compares time and masks with fp32 PyTorch."""

import numpy as np

from benchmarks.common import hardware, median_seconds
from pipeline.bundles import read_manifest
from pipeline.cine.manifest import SHIPPED_BUNDLE, CineManifest
from pipeline.cine.models import load_segmenter
from pipeline.cine.phantom import Phantom
from pipeline.errors import UserError
from pipeline.inference.selection import AUTOMATIC_ORDER, Choice


def main():
    cine, manifest = Phantom(phases=20, slices=12, pixels=256).cine(), read_manifest(CineManifest, SHIPPED_BUNDLE)
    print(f"{hardware()}\nSegmenting 240 frames, median of 3 runs")
    reference = None
    for name in reversed(AUTOMATIC_ORDER):
        try:
            selected = load_segmenter(SHIPPED_BUNDLE, manifest, manifest.segmenter, Choice(name))
        except UserError as absence:
            print(f"NOT RUN. {absence}")
            continue
        labels = selected.loaded.segment(cine).labels
        reference = labels if reference is None else reference
        dice = np.mean(
            [
                2 * ((labels == n) & (reference == n)).sum() / ((labels == n).sum() + (reference == n).sum())
                for n in (1, 2, 3)
            ]
        )
        seconds = median_seconds(lambda segmenter=selected.loaded: segmenter.segment(cine), 3)
        print(f"{seconds:6.2f} s  Dice against the first {dice:.4f}  {selected.backend.description}")


if __name__ == "__main__":
    main()
