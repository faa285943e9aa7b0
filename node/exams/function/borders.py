"""The stack's annotations are three borders on each image. This turns them into labels, and labels into them."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from functools import lru_cache

import cv2
import numpy as np

from node.exams.correction import Correction, Standing, joined
from node.exams.function.files import FUNCTION
from pipeline.cine.segmented import Segmented
from pipeline.imaging.annotation import Annotation, Mask, Region, Shape
from pipeline.imaging.arrays import Labels
from pipeline.imaging.contours import Contours, DrawnBy, Phase, Structure
from pipeline.imaging.outlines import PixelSize, Ring, redrawn

# ED or ES, and a slice that counts from 0.
Image = tuple[Phase, int]


class Border(StrEnum):
    ENDO = "endo"
    EPI = "epi"
    RV = "rv"

    @property
    def words(self) -> str:
        return {Border.ENDO: "LV endocardium", Border.EPI: "LV epicardium", Border.RV: "RV"}[self]

    def region(self, labels: Labels) -> Region:
        """What it encloses, in one slice."""
        if self is Border.EPI:
            has_wall = (labels == Structure.MYOCARDIUM).any()
            return labels >= Structure.MYOCARDIUM if has_wall else np.zeros(labels.shape, bool)
        return np.asarray(labels == (Structure.LV if self is Border.ENDO else Structure.RV))


SHAPES = {border.value: Shape.RING for border in Border}
VENTRICLES = {"LV": (Border.ENDO, Border.EPI), "RV": (Border.RV,)}
POOLS = {"LV": Structure.LV, "RV": Structure.RV}


def corrected(automatic: Segmented, standing: Standing) -> Segmented:
    contours = automatic.contours
    labels, _ = annotated(contours, contours, standing.annotations.values())
    last = max((standing.made_by[place] for place in standing.annotations), key=_order, default=None)
    redrawn = automatic.redrawn(labels, DrawnBy.SEG if last and last.seg else DrawnBy.READER)
    return redrawn.leaving_out([number - 1 for number in standing.choices.get("left_out_slices", ())])


def _order(correction: Correction) -> float:
    return correction.id or np.inf


def annotated(start: Contours, automatic: Contours, annotations: Iterable[Annotation]) -> tuple[Labels, list[Image]]:
    """The labels, and the images whose cavity lies outside its wall. Phases that are not measured are passed over."""
    labels, leaking = start.labels.copy(), []
    by_image: dict[Image, list[Annotation]] = defaultdict(list)
    for each in annotations:
        if each.phase - 1 in start.phases:
            by_image[Phase(start.phases.index(each.phase - 1)), each.slice - 1].append(each)
    for image, own in sorted(by_image.items()):
        regions = _regions(start.labels[image])
        for each in own:
            border = Border(each.label)
            if each.mask:
                regions[border] = each.mask.region
            elif each.paths is None:
                regions[border] = border.region(automatic.labels[image])
            else:
                regions[border] = _redrawn(regions[border], each.paths, start.geometry.pixel_mm)
        labels[image] = _painted(regions)
        leaking += [image] if _cavity_outside_wall(regions) else []
    return labels, leaking


def _redrawn(before: Region, outlines: tuple[Ring, ...], pixel_mm: PixelSize) -> Region:
    """Each edit brings the whole draft again, and all but one outline of it have been filled before."""
    key = hashlib.sha256(repr((before.shape, pixel_mm, [len(ring) for ring in outlines])).encode())
    for array in (np.packbits(before), *(np.array(ring, float) for ring in outlines)):
        key.update(array.tobytes())
    if not (kept := _kept_for(key.digest())):
        kept.append(Mask.of(redrawn(before, outlines, pixel_mm)))
    return kept[0].region


@lru_cache(maxsize=512)
def _kept_for(digest: bytes) -> list[Mask]:
    """By a digest, since the outlines themselves can take megabytes. A mask takes one bit a pixel at the most."""
    return []


def _regions(labels: Labels) -> dict[Border, Region]:
    return {border: border.region(labels) for border in Border}


def _painted(regions: Mapping[Border, Region]) -> Labels:
    """The septum is the LV's, so the RV ends where the epicardium begins."""
    labels = np.zeros(regions[Border.RV].shape, np.uint8)
    labels[regions[Border.RV]] = Structure.RV
    labels[regions[Border.EPI]] = Structure.MYOCARDIUM
    labels[regions[Border.ENDO]] = Structure.LV
    return labels


def _cavity_outside_wall(regions: Mapping[Border, Region]) -> bool:
    """One pixel is allowed, because the two borders run together where the wall opens into the outflow tract."""
    reach = cv2.dilate(regions[Border.EPI].astype(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) > 0
    return bool(reach.any() and (regions[Border.ENDO] & ~reach).any())


def annotations_for(after: Contours, automatic: Contours, images: Iterable[Image], digest: str) -> Iterator[Annotation]:
    """They give exactly these labels on these images. A ventricle that is as the networks drew it is left to them."""
    for phase, index in images:
        own, networks = _regions(after.labels[phase, index]), _regions(automatic.labels[phase, index])
        for borders in VENTRICLES.values():
            is_theirs = all(np.array_equal(own[each], networks[each]) for each in borders)
            for border in borders:
                yield Annotation(
                    part=FUNCTION,
                    digest=digest,
                    phase=after.phases[phase] + 1,
                    slice=index + 1,
                    label=border.value,
                    mask=None if is_theirs else Mask.of(own[border]),
                )


def changed_images(before: Contours, after: Contours) -> list[Image]:
    differs = (before.labels != after.labels).any(axis=(2, 3))
    return [(phase, int(index)) for phase in Phase for index in np.flatnonzero(differs[phase])]


def describe_redrawing(before: Contours, after: Contours) -> str:
    """Completes "redrew …", as in "the LV on slice 1 at ES (taken out) and the RV on slices 3, 4 at ED"."""
    return _listed((image, what) for image, _, what in _differences(before, after))


def credits_for(automatic: Contours, after: Contours, standing: Standing, digest: str) -> list[tuple[str, str]]:
    """Each author, with the words for what of theirs counts. `after` is as `corrected` gives it."""
    made: dict[tuple[str, str], list[tuple[Image, tuple[str, str]]]] = defaultdict(list)
    found = []
    for (phase, index), ventricle, what in _differences(automatic, after):
        if index + 1 in standing.choices.get("left_out_slices", ()):
            continue
        here = [place for place in standing.annotations if place[:3] == (digest, after.phases[phase] + 1, index + 1)]
        # A ventricle also changes where the other one has grown into it.
        places = [place for place in here if place.label in VENTRICLES[ventricle]] or here
        found.append((max((standing.made_by[place] for place in places), key=_order), (phase, index), what))
    for last, image, what in sorted(found, key=lambda each: _order(each[0])):
        made[last.author, f" ({last.seg})" if last.seg else ""].append((image, what))
    return [(author, _listed(own) + source) for (author, source), own in made.items()]


def _differences(before: Contours, after: Contours) -> Iterator[tuple[Image, str, tuple[str, str]]]:
    """The image, the ventricle, and the words that go before and after the image's name."""
    for image in changed_images(before, after):
        old, new = (_regions(contours.labels[image]) for contours in (before, after))
        for ventricle, borders in VENTRICLES.items():
            was_in, is_in = (any(regions[border].any() for border in borders) for regions in (old, new))
            if was_in != is_in:
                yield image, ventricle, (ventricle, " (added)" if is_in else " (taken out)")
            elif moved := [each for each in borders if (old[each] != new[each]).any()]:
                yield image, ventricle, (ventricle if len(moved) == len(borders) else moved[0].words, "")


def _listed(found: Iterable[tuple[Image, tuple[str, str]]]) -> str:
    slices: dict[tuple[Phase, str, str], list[str]] = defaultdict(list)
    for (phase, index), (what, how) in sorted(found, key=lambda each: each[0]):
        slices[phase, what, how].append(str(index + 1))
    return joined(
        f"the {what} on {'slices' if len(numbers) > 1 else 'slice'} {', '.join(numbers)} at {phase.name}{how}"
        for (phase, what, how), numbers in slices.items()
    )
