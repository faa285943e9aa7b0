"""When late enhancement needs a reader's closer look."""

from collections.abc import Iterator, Sequence

import numpy as np

from pipeline.imaging.geometry import Geometry
from pipeline.scar.beside_cine import BesideCine
from pipeline.scar.masks import Masked
from pipeline.scar.tissue import WALL, Tissue
from pipeline.scar.wording import slices_named

NO_WALL = "No LV wall is drawn on the late-enhancement images, so nothing is measured on them."
PART_IMAGED = "The late-enhancement slices miss part of the LV, so no mass is given, and shares are of what they show."
BADLY_NULLED = "On late enhancement the muscle is badly nulled or faint against blood, which can hide or mimic scar."
# Breath-holds and heart rates differ, so a border's mean radius may be this far from the cine's.
MAX_RADIUS_MM = 6.0
MAX_WALL_RATIO = 1.5
# Only the apex is wall throughout, and it is no larger than this.
MAX_CAP_MM2 = 1200.0
# At the base and the apex, a few millimetres of breathing change the picture altogether.
COMPARED_FROM_SHARE = 0.7
LEAST_COVERED, LEAST_LENGTH_MM = 0.7, 50.0
# Nulled muscle is nearly black on a magnitude image. On any image it stands out from blood by more than its own spread.
MAX_MUSCLE_TO_BLOOD, LEAST_CONTRAST = 0.55, 1.5


def covers_the_lv(slices: Sequence[Masked], geometry: Geometry, cine: BesideCine | None) -> bool:
    if cine:
        return cine.covered >= LEAST_COVERED
    with_wall = np.array([each.area_mm2(*WALL) > 0 for each in slices])
    return geometry.slab_mm[with_wall].sum() >= LEAST_LENGTH_MM and not geometry.missing_after


def is_badly_nulled(slices: Sequence[Masked], is_psir: bool) -> bool:
    found = []
    for each in slices:
        image, healthy = each.walled.of.image, each.walled.middle & (each.labels == Tissue.HEALTHY)
        if healthy.sum() > 1 and each.pixels[Tissue.CAVITY]:
            muscle, blood = np.median(image[healthy]), np.median(image[each.walled.cavity])
            found.append((muscle / max(blood, 1e-6), abs(blood - muscle) / max(image[healthy].std(), 1e-6)))
    if not found:
        return False
    ratio, contrast = np.median(found, axis=0)
    return bool(contrast < LEAST_CONTRAST or (not is_psir and ratio > MAX_MUSCLE_TO_BLOOD))


def _is_solid(each: Masked) -> bool:
    return not each.pixels[Tissue.CAVITY] and each.area_mm2(*WALL) > MAX_CAP_MM2


def disagreements(slices: Sequence[Masked], cine: BesideCine | None) -> Iterator[str]:
    """With the cine's wall at the nearest phase. Without a cine, only a missing border shows."""
    with_wall = [number for number, each in enumerate(slices, 1) if each.area_mm2(*WALL)]
    if not with_wall:
        return
    expected = set(range(with_wall[0], with_wall[-1]))
    levels = {number: level for number, level in enumerate(cine.levels if cine else (), 1) if level}
    widest = max((level.outer_radius_mm for level in levels.values()), default=0)
    theirs = {
        number: np.array([level.cavity_radius_mm, level.outer_radius_mm])
        for number, level in levels.items()
        if level.has_lv_at_ed and level.outer_radius_mm > COMPARED_FROM_SHARE * widest
    }
    # The cine's first slice may lie above the valve in another breath-hold.
    if missing := sorted((expected | set(list(theirs)[1:-1])) - set(with_wall)):
        yield f"Late enhancement has no wall drawn on {slices_named(missing)}, so no scar counts there."
    if solid := [n for n, each in enumerate(slices, 1) if _is_solid(each)]:
        yield f"Late enhancement has no cavity drawn on {slices_named(solid)}, so blood counts as wall there."
    ours = {
        number: np.sqrt(np.array([each.area_mm2(Tissue.CAVITY), each.area_mm2(*Tissue)]) / np.pi)
        for number, each in enumerate(slices, 1)
        if number in theirs and number in with_wall
    }
    if not ours:
        return
    ratio = sum(np.diff(radii**2) for radii in ours.values()) / max(sum(np.diff(theirs[n] ** 2) for n in ours), 1)
    if apart := [number for number in ours if np.abs(ours[number] - theirs[number]).max() > MAX_RADIUS_MM]:
        yield f"The wall on late enhancement differs from the cine's on {slices_named(apart)}."
    elif not 1 / MAX_WALL_RATIO < ratio < MAX_WALL_RATIO:
        yield f"The wall on late enhancement is much {'thicker' if ratio > 1 else 'thinner'} than the cine's."
