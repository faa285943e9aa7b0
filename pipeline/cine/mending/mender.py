"""Applies a reader's click to one image's labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from pipeline.bundles import load_lone_network
from pipeline.cine.mending.crop import CLICK_HEIGHT, CONTEXT, CROP_PIXELS, PIXEL_MM, click_shape
from pipeline.cine.mending.manifest import NETWORK, SHIPPED_BUNDLE, MendingManifest
from pipeline.cine.segmentation.preprocessing import standardise, to_unit_range, with_neighbours
from pipeline.errors import UserError
from pipeline.imaging.arrays import Floats, Labels, Values
from pipeline.imaging.contours import Structure
from pipeline.imaging.regions import Region, filled, islands
from pipeline.imaging.square import Square
from pipeline.inference.backend import Network
from pipeline.inference.selection import Choice

PixelSize = tuple[float, float]

# The crop is centred on the heart, but the click stays at most this far from its middle.
CLICK_WITHIN_MM = 55.0
# An earlier click that is this near to the newest has been replaced by it.
SAME_PLACE_MM = 5.0
# Where the network disagrees with a click, its opinion is overruled this far around.
INSIST_MM, INSIST_MARGIN = 12.0, 1.0
# The least chance that counts, and a lead in log odds that therefore always wins.
LEAST_CHANCE, DECISIVE = 1e-3, 9.0
MIN_ISLAND_MM2 = 60.0


def ventricle_of(structure: Structure) -> tuple[Structure, ...]:
    """What a click on this structure may redraw. The blood comes last."""
    return (Structure.RV,) if structure == Structure.RV else (Structure.MYOCARDIUM, Structure.LV)


@dataclass(frozen=True)
class Click:
    row: int
    column: int
    structure: Structure
    # "This is" or "this is not".
    inside: bool

    @property
    def pixel(self) -> tuple[int, int]:
        return self.row, self.column

    @property
    def ventricle(self) -> tuple[Structure, ...]:
        return ventricle_of(self.structure)

    def holds_in(self, labels: Labels) -> bool:
        return bool(labels[self.pixel] == self.structure) == self.inside


@dataclass(frozen=True)
class Mender:
    network: Network
    manifest: MendingManifest

    @classmethod
    def load(cls, bundle: Path | None, choice: Choice) -> "Mender":
        manifest, selected = load_lone_network(MendingManifest, bundle or SHIPPED_BUNDLE, NETWORK, choice)
        return cls(selected.loaded, manifest)

    def mend(self, images: Floats, index: int, labels: Labels, pixel_mm: PixelSize, clicks: Sequence[Click]) -> Labels:
        """New labels for slice `index` of `images`, which are the stack at one phase, in any unit.

        `clicks` are those made on this image, and end with the one to apply. Only its ventricle changes: the RV, or
        the LV with its wall. The other one keeps every pixel, so a "this is" on that is refused.
        """
        click = clicks[-1]
        if not all(_is_on(labels, each) for each in clicks):
            raise UserError("The click is outside the image.")
        if not click.inside and click.holds_in(labels):
            return labels.copy()
        free = np.isin(labels, (0, *click.ventricle))
        if not free[click.pixel]:
            raise UserError("That point is drawn as the other ventricle. Mend that one first.")
        clicks = [*(each for each in clicks[:-1] if _stands(each, click, labels, pixel_mm)), click]
        sample, square = network_input(images, index, labels, pixel_mm, clicks)
        answers = self.network(np.stack([sample, sample[:, :, ::-1], sample[:, ::-1], sample[:, ::-1, ::-1]]))
        answer = (answers[0] + answers[1, :, :, ::-1] + answers[2, :, ::-1] + answers[3, :, ::-1, ::-1]) / 4
        *chances, seen = square.paste(np.stack([*answer[list(click.ventricle)], np.ones_like(answer[0])]), labels.shape)
        # Beyond the crop, the drawing stays.
        own = np.stack(
            [chance + (1 - seen) * (labels == each) for chance, each in zip(chances, click.ventricle, strict=True)]
        )
        drawn = _tidy(_obeying(own, labels, clicks, pixel_mm) * free, clicks, pixel_mm)
        return np.where(free, drawn, labels)


def network_input(
    images: Floats, index: int, labels: Labels, pixel_mm: PixelSize, clicks: Sequence[Click]
) -> tuple[Floats, Square]:
    square = Square.sized(_centre(labels, clicks[-1], pixel_mm), PIXEL_MM, pixel_mm, CROP_PIXELS)
    shown = to_unit_range(images[None, with_neighbours(len(images), CONTEXT)[index]].astype(np.float32))[0]
    marks = np.zeros((len(Structure), CROP_PIXELS, CROP_PIXELS))
    for click in clicks:
        squared = _squared_distances(marks.shape[1:], square.place_of(click.pixel), (1, 1))
        marks[click.structure - 1] += click_shape(squared) * (1 if click.inside else -1)
    planes = (
        standardise(np.stack([square.cut(image) for image in shown])),
        square.cut_labels(labels) == np.array(Structure)[:, None, None],
        marks.clip(-CLICK_HEIGHT, CLICK_HEIGHT),
    )
    return np.concatenate(planes, dtype=np.float32), square


def _is_on(labels: Labels, click: Click) -> bool:
    return 0 <= click.row < labels.shape[0] and 0 <= click.column < labels.shape[1]


def _stands(earlier: Click, newest: Click, labels: Labels, pixel_mm: PixelSize) -> bool:
    """The reader may have undone it since, drawn over it, or changed their mind."""
    apart_mm = math.hypot(*np.subtract(earlier.pixel, newest.pixel) * pixel_mm)
    return earlier.ventricle == newest.ventricle and earlier.holds_in(labels) and apart_mm > SAME_PLACE_MM


def _centre(labels: Labels, click: Click, pixel_mm: PixelSize) -> tuple[float, float]:
    points = np.vstack([np.argwhere(labels), click.pixel])
    reach = CLICK_WITHIN_MM / np.array(pixel_mm)
    row, column = np.clip((points.min(axis=0) + points.max(axis=0)) / 2, click.pixel - reach, click.pixel + reach)
    return row, column


def _squared_distances(shape: tuple[int, ...], point: tuple[float, float], pixel_size: PixelSize) -> Values:
    down, across = ((np.arange(length) - at) * size for length, at, size in zip(shape, point, pixel_size, strict=True))
    return np.asarray(down[:, None] ** 2 + across**2)


def _obeying(own: Floats, labels: Labels, clicks: Sequence[Click], pixel_mm: PixelSize) -> Labels:
    """The likeliest labels in which the clicks hold. `own` has the chance of each structure of their ventricle."""
    values = np.array([0, *clicks[-1].ventricle], np.uint8)
    scores = np.log(np.concatenate([1 - own.sum(axis=0, keepdims=True), own]).clip(LEAST_CHANCE, 1))
    # "This is" takes nothing from its structure, and "this is not" adds nothing to it.
    newest, drawn = clicks[-1], labels == clicks[-1].structure
    scores[values == newest.structure] += DECISIVE * drawn if newest.inside else -DECISIVE * ~drawn
    for click in clicks:
        place, at_click = values == click.structure, scores[:, click.row, click.column]
        lead, sign = at_click[place][0] - at_click[~place].max(), 1 if click.inside else -1
        if (lacking := INSIST_MARGIN - sign * lead) > 0:
            near = np.exp(-_squared_distances(scores.shape[1:], click.pixel, pixel_mm) / (2 * INSIST_MM**2))
            scores[place] += sign * lacking * near
    return np.asarray(values[scores.argmax(axis=0)])


def _tidy(labels: Labels, clicks: Sequence[Click], pixel_mm: PixelSize) -> Labels:
    """No specks and no holes, one LV cavity, and no wall that is apart from it."""
    click, result = clicks[-1], np.zeros_like(labels)
    pool = click.ventricle[-1]
    blood, meant = labels == pool, _holding(labels == pool, [each for each in clicks if each.inside])
    if pool == Structure.LV:
        blood = (
            _holding(blood, [click])
            if click.inside and blood[click.pixel]
            else islands(meant if meant.any() else blood)
        )
    numbered, _ = ndimage.label(blood)
    large = np.bincount(numbered.ravel()) * math.prod(pixel_mm) >= MIN_ISLAND_MM2
    blood = filled(blood & (large[numbered] | meant))
    if blood[click.pixel] and click.structure == Structure.MYOCARDIUM and click.inside:
        raise UserError("That point is deep in the cavity, where muscle counts as cavity. Click nearer to the wall.")
    # A hole around the click is no mend: the reader means that all of this is something else.
    if click.structure == pool and not click.inside:
        blood &= ~_holding(blood, [click])
    if pool == Structure.LV:
        left = labels > 0
        whole = ndimage.binary_propagation(blood, mask=left | blood) | _holding(left, [click] * click.inside)
        result[whole] = Structure.MYOCARDIUM
    result[blood] = pool
    return result


def _holding(region: Region, clicks: Sequence[Click]) -> Region:
    """The islands that were clicked on."""
    numbered, _ = ndimage.label(region)
    return np.asarray(region & np.isin(numbered, [numbered[click.pixel] for click in clicks]))
