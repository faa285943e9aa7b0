"""`cinenode evaluate long-axis`: the network's masks for labelled frames, and how well they match."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from pipeline.cine.labelled.four_chamber import NOMINAL_PIXEL_MM, LabelledFrame, read_frames
from pipeline.cine.long_axis.annulus import base_and_apex, outline_of
from pipeline.cine.long_axis.crop import Crop
from pipeline.cine.long_axis.finder import CavityFinder
from pipeline.errors import UserError
from pipeline.formats.text import write_csv
from pipeline.imaging.arrays import Floats, Values
from pipeline.imaging.contours import Structure
from pipeline.inference.selection import Choice

# Each is a factor on the size of a pixel, and a turn in radians.
LOOKS = ((1.0, 0.0), (0.92, 0.12), (1.1, -0.12))


def evaluate_frames(data: Path, out: Path, bundle: Path | None, backend: str) -> list[dict[str, object]]:
    """Writes masks/ and frames.csv. Frames that training saw are scored apart from new ones."""
    if (out / "masks").resolve() == (data / "masks").resolve():
        raise UserError("The results would overwrite the true masks. Give --out another folder.")
    frames, finder = read_frames(data), CavityFinder.load(bundle, Choice(backend))
    learnt = set(finder.manifest.training.get("fingerprints", "").split())
    (out / "masks").mkdir(parents=True, exist_ok=True)
    scores: dict[bool, list[tuple[float, float]]] = {False: [], True: []}
    rows = []
    for frame in frames:
        found = find_cavity(finder, frame.image, _centre(frame))
        Image.fromarray(found * np.uint8(Structure.LV)).save(out / "masks" / f"{frame.name}.png")
        dice = float(2 * (found & frame.cavity).sum() / (found.sum() + frame.cavity.sum()))
        length_error = 100 * (_length(found) / _length(frame.cavity) - 1)
        seen = frame.fingerprint in learnt
        scores[seen].append((dice, length_error))
        rows.append(
            {"frame": frame.name, "seen": seen, "dice": round(dice, 4), "length_error_pct": round(length_error, 1)}
        )
    write_csv(out / "frames.csv", rows)
    return [_row("Seen in training" if seen else "New", np.array(own)) for seen, own in scores.items() if own]


def find_cavity(finder: CavityFinder, image: Floats, centre: Values) -> np.ndarray:
    """Knows only the centre. In a study, the stack gives the axis and a rough length as well."""
    if (crop := finder.search(image, NOMINAL_PIXEL_MM, centre)) is None:
        return np.zeros(image.shape, bool)
    parts, count = ndimage.label(_probability(finder, image, crop) > 0.5)
    if not count:
        return np.zeros(image.shape, bool)
    return np.asarray(ndimage.binary_fill_holes(parts == np.bincount(parts[parts > 0]).argmax()))


def _probability(finder: CavityFinder, image: Floats, crop: Crop) -> Floats:
    """A cine's borders are steadied by the neighbouring phases. A lone frame has several crops of itself instead."""
    seen = []
    for zoom, turn in LOOKS:
        up = crop.up * np.cos(turn) + crop.up[::-1] * (1, -1) * np.sin(turn)
        look = Crop(crop.centre, up, crop.pixel_mm * zoom)
        (cavity,) = finder.seen_both_ways(image[None], NOMINAL_PIXEL_MM, look)
        seen.append(look.paste(cavity, NOMINAL_PIXEL_MM, image.shape))
    return np.asarray(np.mean(seen, axis=0))


def _centre(frame: LabelledFrame) -> Values:
    return np.asarray((np.argwhere(frame.cavity).mean(axis=0)[::-1] + 0.5) * NOMINAL_PIXEL_MM)


def _length(cavity: np.ndarray) -> float:
    if cavity.sum() < 10:
        return 0
    base, apex = base_and_apex(outline_of(cavity))
    return float(np.linalg.norm(apex - base))


def _row(name: str, scores: Values) -> dict[str, object]:
    dice, length_error = scores.T
    return {
        "Frames": name,
        "Count": len(dice),
        "Mean Dice": f"{dice.mean():.3f}",
        "Dice at the 5th percentile": f"{np.percentile(dice, 5):.3f}",
        "Mean error of LV length, %": f"{np.abs(length_error).mean():.1f}",
    }
