"""`cinenode evaluate scar`: the network's masks for labelled stacks, and how well they match."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from pipeline.evaluation.overlap import dice
from pipeline.formats.text import write_csv
from pipeline.imaging.arrays import Labels
from pipeline.inference.selection import Choice
from pipeline.scar.finder import ScarFinder
from pipeline.scar.labelled import LabelledStack, read_stacks
from pipeline.scar.manifest import SHIPPED_BUNDLE
from pipeline.scar.tissue import INFARCT, WALL, Tissue, scar_pct

CLEAR_BELOW_PCT = 2


@dataclass(frozen=True)
class Score:
    name: str
    cavity_dice: float
    wall_dice: float
    # None where the readers drew none.
    scar_dice: float | None
    no_reflow_dice: float | None
    true_scar_pct: float
    scar_pct: float


def evaluate_stacks(data: Path, out: Path, bundle: Path | None, backend: str, record: bool) -> dict[str, object]:
    """Writes masks/ and hearts.csv. The network is told only that the heart is near the image's centre."""
    stacks = read_stacks(data / "testing" if (data / "testing").is_dir() else data)
    finder = ScarFinder.load(bundle, Choice(backend))
    scores = []
    for stack in stacks:
        labels = finder.draw(stack.images, stack.pixel_mm, (np.array(stack.images.shape[1:]) - 1) / 2)
        (folder := out / "masks" / stack.name).mkdir(parents=True, exist_ok=True)
        for name, plane in zip(stack.slice_names, labels, strict=True):
            Image.fromarray(plane).save(folder / f"{name}.png")
        scores.append(score(stack, labels))
    write_csv(out / "hearts.csv", [asdict(each) for each in scores])
    headline: dict[str, object] = {"Hearts": len(stacks), "Back end": finder.backend}
    learnt = finder.manifest.training.get("fingerprints", "").split()
    if seen := sum(stack.fingerprint in learnt for stack in stacks):
        headline["WARNING"] = f"The bundle was trained on {seen} of these hearts, which flatters every figure"
    headline |= summary(scores)
    if record:
        finder.manifest.model_copy(update={"accuracy": headline}).write(bundle or SHIPPED_BUNDLE)
    return headline


def score(stack: LabelledStack, labels: Labels) -> Score:
    def dice_of(*tissues: Tissue) -> float:
        return round(dice(np.isin(labels, tissues), np.isin(stack.labels, tissues)), 4)

    return Score(
        stack.name,
        dice_of(Tissue.CAVITY),
        dice_of(*WALL),
        dice_of(*INFARCT) if np.isin(stack.labels, INFARCT).any() else None,
        dice_of(Tissue.NO_REFLOW) if (stack.labels == Tissue.NO_REFLOW).any() else None,
        round(scar_pct(stack.labels), 2),
        round(scar_pct(labels), 2),
    )


def summary(scores: list[Score]) -> dict[str, object]:
    def mean(values: list[float | None]) -> str:
        known = [value for value in values if value is not None]
        return f"{np.mean(known):.3f}" if known else "none"

    def called_clear(hearts: list[Score]) -> str:
        return f"{sum(each.scar_pct < CLEAR_BELOW_PCT for each in hearts)} of {len(hearts)}"

    errors = np.array([each.scar_pct - each.true_scar_pct for each in scores])
    normal = [each for each in scores if each.scar_dice is None]
    return {
        "Dice of the cavity": mean([each.cavity_dice for each in scores]),
        "Dice of the wall": mean([each.wall_dice for each in scores]),
        "Dice of scar, in hearts that have it": mean([each.scar_dice for each in scores]),
        "Dice of no-reflow, in hearts that have it": mean([each.no_reflow_dice for each in scores]),
        "Error in the scar's share, points": f"{np.abs(errors).mean():.1f}",
        "Bias in the scar's share, points": f"{errors.mean():+.1f}",
        f"Normal hearts given under {CLEAR_BELOW_PCT}%": called_clear(normal),
        f"Hearts with scar given under {CLEAR_BELOW_PCT}%": called_clear([s for s in scores if s not in normal]),
    }
