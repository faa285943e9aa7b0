"""The slices at which each ventricle begins and ends, and what each would do to its EF if it went in or out."""

from collections.abc import Iterator, Sequence
from itertools import groupby, product

from node.exams.ends import Ends, Switch
from node.exams.function.borders import POOLS
from node.exams.function.files import FUNCTION
from pipeline.imaging.contours import Contours, Phase, Structure

BASE, APEX = "Base", "Apex"
# An end slice's area over that of the next one inwards: the medians of ACDC's training hearts, rounded.
OUTWARDS = {BASE: 1.0, APEX: 0.4}
# Points of EF: about the networks' error at other hospitals.
STANDS_OUT = 5.0
LEGEND = "A filled button is in, a dashed one out. A click switches it, and moves the EF by about its number."


def stack_ends(digest: str, contours: Contours, earlier: Sequence[Contours], is_measured: bool) -> Ends:
    """`earlier` are those that a slice is taken back from: what other readers left, and then the networks' own."""
    frames = list(product(POOLS, Phase))
    near = [
        (end, ventricle, phase, index)
        for end in (BASE, APEX)
        for ventricle, phase in frames
        for index in _around(end, POOLS[ventricle], phase, [contours, *earlier])
    ]
    # Whatever else is drawn on a slice that is shown can be taken out there too.
    beside = [
        (end, ventricle, phase, index)
        for end, index in dict.fromkeys((each[0], each[3]) for each in near)
        for ventricle, phase in frames
        if any(each.areas_mm2(POOLS[ventricle])[phase, index] for each in (contours, *earlier))
    ]
    places: dict[tuple[str, Phase, int], str] = {}
    for end, ventricle, phase, index in near + beside:
        places.setdefault((ventricle, phase, index), end)
    switches = tuple(_switch(end, *place, contours, earlier, is_measured) for place, end in places.items())
    return Ends(part=FUNCTION, digest=digest, title="Ends", legend=LEGEND, switches=switches)


def _around(end: str, pool: Structure, phase: Phase, drawings: Sequence[Contours]) -> Iterator[int]:
    """Those of earlier drawings too, so that a slice stays in view once it has been switched."""
    side = 0 if (end == BASE) == drawings[-1].base_first else -1
    lasts = {last for each in drawings for last in _last_slices(each.areas_mm2(pool)[phase].tolist(), side)}
    slices = range(drawings[0].labels.shape[1])
    return (index for index in slices if any(abs(index - last) <= 1 for last in lasts))


def _last_slices(areas: list[float], side: int) -> list[int]:
    """That of all that is drawn, and that of the ventricle itself, in case there are specks beyond a gap."""
    runs = [list(run) for is_drawn, run in groupby(range(len(areas)), lambda index: areas[index] > 0) if is_drawn]
    return [runs[side][side], max(runs, key=lambda run: sum(areas[index] for index in run))[side]] if runs else []


def _switch(
    end: str, ventricle: str, phase: Phase, index: int, contours: Contours, earlier: Sequence[Contours], measured: bool
) -> Switch:
    pool = POOLS[ventricle]
    areas, volumes = contours.areas_mm2(pool)[phase].tolist(), contours.volumes_ml(pool)
    known_mm2 = next(filter(None, (float(each.areas_mm2(pool)[phase, index]) for each in earlier)), 0)
    change_mm2 = -areas[index] or known_mm2 or _likely_mm2(areas, index, end)
    switched = list(volumes)
    switched[phase] += change_mm2 * contours.geometry.slab_mm[index] / 1000
    doing = "Taking the {} out of" if areas[index] else "Taking the {} into"
    title = f"{doing.format(ventricle)} slice {index + 1} at {phase.name}"
    place = {"end": end, "phase": contours.phases[phase] + 1, "slice": index + 1, "group": ventricle}
    if not (measured and change_mm2 and all(round(es, 1) > 0 and es < ed for ed, es in (volumes, switched))):
        return Switch.model_validate(place | {"text": "", "title": f"{title}."})
    now, then = (100 * (1 - es / ed) for ed, es in (volumes, switched))
    about = "" if areas[index] or known_mm2 else "about "
    is_inner = 0 < index < len(areas) - 1 and all(areas[index - 1 : index + 2])
    effect = {
        "text": f"{then - now:+.{0 if abs(then - now) >= 9.95 else 1}f}".replace("-", "\N{MINUS SIGN}"),
        "title": f"{title} would take the {ventricle}EF from {now:.1f}% to {about}{then:.{0 if about else 1}f}%.",
        "stands_out": bool(abs(then - now) >= STANDS_OUT and not is_inner),
    }
    return Switch.model_validate(place | effect)


def _likely_mm2(areas: list[float], index: int, end: str) -> float:
    drawn = (other for other, area in enumerate(areas) if area)
    nearest = min(drawn, key=lambda other: abs(other - index), default=index)
    return areas[nearest] * OUTWARDS[end] ** abs(nearest - index)
