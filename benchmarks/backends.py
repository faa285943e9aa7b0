"""Checks and times each back end that this machine has, against eager fp32 PyTorch. Run it first on any new GPU.

It needs the `torch` extra, and no data. Loading a back end checks its known answers and, on a GPU, the graph for the
whole cycle. The exit status is 1 if anything that is installed is wrong. `--profile` shows where each one's time goes.
"""

import cProfile
import pstats
import sys

import numpy as np
import torch

from benchmarks.common import hardware, median_seconds
from pipeline.bundles import read_manifest
from pipeline.cine.manifest import SHIPPED_BUNDLE, CineManifest
from pipeline.cine.mending.mender import Click, Mender
from pipeline.cine.models import load_segmenter
from pipeline.cine.phantom import Phantom
from pipeline.cine.segmentation.preprocessing import InUnitRange, with_neighbours
from pipeline.errors import UserError
from pipeline.evaluation import overlap
from pipeline.imaging.contours import Structure
from pipeline.inference.backend import BackendUnavailable
from pipeline.inference.selection import AUTOMATIC_ORDER, Choice
from pipeline.scar.finder import ScarFinder
from pipeline.scar.phantom import ScarredPhantom
from pipeline.scar.tissue import Tissue

LEAST_DICE, MOST_LVEF_POINTS = 0.99, 0.5
MIRROR_BYTES = 64 << 20
ABSENT = (BackendUnavailable, ModuleNotFoundError)


def memory_comes_back_whole():
    """The pinned buffers that TensorRT is fed through."""
    from pipeline.inference.cuda_memory import Gpu, Mirror

    gpu, pattern = Gpu(), np.random.default_rng(0).integers(0, 256, MIRROR_BYTES, np.uint8)
    mirror = Mirror(gpu, MIRROR_BYTES)

    def seconds(copy):
        return median_seconds(lambda: (copy(MIRROR_BYTES), gpu.wait()), 5)

    mirror.host[:] = pattern
    up_s = seconds(mirror.upload)
    mirror.host[:] = 0
    down_s = seconds(mirror.download)
    print(f"{gpu.name}: {MIRROR_BYTES / up_s / 1e9:.1f} GB/s up, {MIRROR_BYTES / down_s / 1e9:.1f} GB/s down")
    return np.array_equal(mirror.host, pattern)


def dice(first, second, labels=Structure):
    return np.mean([overlap.dice(first == label, second == label) for label in labels])


def lvef(masks):
    edv, esv = (masks.contours.labels == Structure.LV).sum(axis=(1, 2, 3))
    return 100 * (1 - esv / edv)


def profile(action, backend):
    if backend == "cuda":
        with torch.profiler.profile() as kernels:
            action()
        print(kernels.key_averages().table(sort_by="self_device_time_total", row_limit=15))
    with cProfile.Profile() as host:
        action()
    pstats.Stats(host).strip_dirs().sort_stats("tottime").print_stats(10)


def timed(selected, cine):
    segmenter = selected.loaded
    masks = segmenter.segment(cine)
    pixels, shown = InUnitRange(cine.pixels), with_neighbours(cine.pixels.shape[1], segmenter.spec.neighbours)

    def follow():
        segmenter.follow(pixels, masks.cycle.window, shown)

    seconds = median_seconds(follow, 3), median_seconds(lambda: segmenter.segment(cine), 3)
    if "--profile" in sys.argv:
        profile(follow, selected.backend.name)
    return masks, *seconds


def agrees(description, measured, reference):
    (masks, frames_s, whole_s), (eager, eager_frames_s, eager_whole_s) = measured, reference
    of_cycle, of_phases = (
        dice(masks.cycle.labels, eager.cycle.labels),
        dice(masks.contours.labels, eager.contours.labels),
    )
    moved = abs(lvef(masks) - lvef(eager))
    print(
        f"{description}\n"
        f"{1000 * frames_s:8.0f} ms  300 frames, from resampling to argmax: {eager_frames_s / frames_s:.1f} times, "
        f"Dice {of_cycle:.4f}\n"
        f"{1000 * whole_s:8.0f} ms  the whole segmentation: {eager_whole_s / whole_s:.1f} times, "
        f"Dice at ED and ES {of_phases:.4f}, LVEF moves by {moved:.2f}"
    )
    return min(of_cycle, of_phases) >= LEAST_DICE and moved <= MOST_LVEF_POINTS


def small_networks(choice):
    """By what each does: its masks, their labels, and how long it takes."""
    heart = Phantom(phases=5)
    scarred, images, labels = ScarredPhantom(heart), heart.cine().pixels[0], heart.labels[0, 3]
    finder, mender = ScarFinder.load(None, choice), Mender.load(None, choice)
    late, pixel_mm = scarred.images(psir=True), heart.geometry.pixel_mm
    click = Click(*np.median(np.argwhere(labels == Structure.RV), axis=0).astype(int), Structure.RV, inside=True)
    without_rv = np.where(labels == Structure.RV, 0, labels).astype(np.uint8)
    work = {
        "scar on 10 slices, with the search for the heart": (
            lambda: finder.draw(late, pixel_mm, finder.locate(late, pixel_mm)),
            (Tissue.CAVITY, Tissue.HEALTHY, Tissue.SCAR),
        ),
        "a click that mends the RV": (lambda: mender.mend(images, 3, without_rv, pixel_mm, [click]), [Structure.RV]),
    }
    return {name: (run(), own, median_seconds(run, 3)) for name, (run, own) in work.items()}


def small_ones_agree(measured, reference):
    overlaps = []
    for name, (masks, labels, seconds) in measured.items():
        eager, _, eager_s = reference[name]
        overlaps.append(dice(masks, eager, labels))
        print(f"{1000 * seconds:8.0f} ms  {name}: {eager_s / seconds:.1f} times, Dice {overlaps[-1]:.4f}")
    return min(overlaps) >= LEAST_DICE


def main():
    cine, manifest = Phantom(phases=25, slices=12, pixels=256).cine(), read_manifest(CineManifest, SHIPPED_BUNDLE)
    print(f"{hardware()}\nMedians of 3 runs. Ratios and Dice are against the first back end.")
    reference, small_reference, wrong = None, None, []
    try:
        if not memory_comes_back_whole():
            wrong.append("Bytes that went to the GPU came back changed.")
    except ABSENT as absence:
        print(f"NOT RUN. The GPU's memory cannot be checked: {absence}.")
    except RuntimeError as fault:
        wrong.append(f"The GPU's memory cannot be used: {fault}")
    for name in reversed(AUTOMATIC_ORDER):
        try:
            selected = load_segmenter(SHIPPED_BUNDLE, manifest, manifest.segmenter, Choice(name))
            small = small_networks(Choice(name))
        except UserError as fault:
            if isinstance(fault.__cause__, ABSENT):
                print(f"NOT RUN. {fault}")
            else:
                wrong.append(str(fault))
            continue
        measured = timed(selected, cine)
        if not agrees(selected.backend.description, measured, reference := reference or measured):
            wrong.append(f"The masks of {name} differ too much from the reference.")
        if not small_ones_agree(small, small_reference := small_reference or small):
            wrong.append(f"The scar or the mend of {name} differs too much from the reference.")
    sys.exit("\n".join(f"WRONG. {fault}" for fault in wrong) or None)


if __name__ == "__main__":
    main()
