"""The maps as `cinenode analyze` writes them: a NIfTI file for each acquisition."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

import numpy as np

from pipeline.imaging.arrays import Values
from pipeline.imaging.geometry import Placement
from pipeline.maps.scan import Map

FOLDER, SUFFIX = "maps", ".nii.gz"
# Slices share a file only if none is further than this from where an even step would put it.
UNEVEN_MM = 2.0


def placement_of(each: Map) -> Placement:
    assert each.about.geometry.placement
    return each.about.geometry.placement


def file_names(maps: Sequence[Map]) -> list[str]:
    """For each map. They are in the order of their series, and within one from the base."""
    stacks: list[list[Map]] = []
    for each in maps:
        if stack := next((stack for stack in stacks if _follows(each, stack[-1])), None):
            stack.append(each)
        else:
            stacks.append([each])
    names: dict[Map, str] = {}
    for stack in (part for each in stacks for part in ([each] if _is_even(each) else ([one] for one in each))):
        stem = f"{FOLDER}/{stack[0].about.quantity}-{stack[0].about.series or 0}"
        tries = (f"{stem}{f'-{number}' if number > 1 else ''}{SUFFIX}" for number in count(1))
        names |= dict.fromkeys(stack, next(name for name in tries if name not in names.values()))
    return [names[each] for each in maps]


def _follows(one: Map, last: Map) -> bool:
    def kind(of: Map) -> tuple[object, ...]:
        about = of.about
        return about.series, about.quantity, about.method, about.is_fitted, of.fit.ms.shape, of.pixel_mm

    is_parallel = np.allclose(placement_of(one).orientation, placement_of(last).orientation, atol=1e-3)
    return kind(one) == kind(last) and is_parallel and abs(float(last.plane.distance_mm(one.plane.corner))) > 0.5


def _origins(stack: Sequence[Map]) -> Values:
    return np.array([placement_of(each).origins[0] for each in stack])


def _is_even(stack: Sequence[Map]) -> bool:
    origins = _origins(stack)
    return bool(np.linalg.norm(origins - np.linspace(origins[0], origins[-1], len(stack)), axis=1).max() <= UNEVEN_MM)


def write_maps(stack: Sequence[Map], path: Path) -> None:
    """On the scanner's own grid, with columns as the first axis. The error of our own fit goes beside it."""
    import nibabel as nib

    from pipeline.formats.nifti_grid import TO_PATIENT

    placement, origins = placement_of(stack[0]), _origins(stack)
    across, down = np.reshape(placement.orientation, (2, 3))
    step = np.diff(origins, axis=0).mean(axis=0) if len(stack) > 1 else np.cross(across, down) * placement.thickness_mm
    affine = np.eye(4)
    affine[:3] = np.column_stack([across * placement.pixel_mm[1], down * placement.pixel_mm[0], step, origins[0]])
    volumes = {path: [each.fit.ms for each in stack]}
    if stack[0].about.is_fitted:
        volumes[path.with_name(path.name.replace(SUFFIX, f"-error{SUFFIX}"))] = [each.fit.error_ms for each in stack]
    path.parent.mkdir(parents=True, exist_ok=True)
    for target, slices in volumes.items():
        image = nib.Nifti1Image(placement.turn.undo(np.array(slices)).T, TO_PATIENT @ affine)
        image.header.set_xyzt_units("mm")
        nib.save(image, target)
