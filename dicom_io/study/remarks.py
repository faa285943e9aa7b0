"""Puts into words what was found wanting while a stack was put together."""

import re
from collections import defaultdict
from collections.abc import Iterator

from dicom_io.study.stacks import BETWEEN_SLICES, Dropped, Stack

NOTABLE_TILT_DEGREES = 1.0
# As much of a UID as tells it from another. All of it would identify the study.
UID_ENDING = 6


def reasons_for(stack: Stack) -> list[str]:
    """What a person has to look at."""
    return list(dict.fromkeys([*(_dropped(stack, each) for each in stack.dropped), *_doubts(stack), *_moved(stack)]))


def notes_for(stack: Stack) -> list[str]:
    tilts = [loop.plane.degrees_from(stack.normal) for loop in stack.loops]
    if not (numbers := [str(index + 1) for index, tilt in enumerate(tilts) if tilt >= NOTABLE_TILT_DEGREES]):
        return []
    which = f"Slice {numbers[0]} is" if len(numbers) == 1 else f"Slices {', '.join(numbers)} are"
    return [f"{which} tilted by up to {max(tilts):.0f}° from the stack's plane, and measured as if parallel to it."]


def _dropped(stack: Stack, dropped: Dropped) -> str:
    if dropped.depth_mm is None:
        return f"Enough images to be a slice of the stack were left out, each because {dropped.why}."
    first, *second = (index + 1 for index in stack.slices_beside(dropped))
    if second:
        place = f"between slices {first} and {second[0]}"
    else:
        place = "before slice 1" if dropped.depth_mm < stack.positions_mm[0] else f"after slice {first}"
    return f"A slice {place} was left out, because {dropped.why}."


def _doubts(stack: Stack) -> Iterator[str]:
    for number, loop in enumerate(stack.loops, start=1):
        if loop.guessed:
            yield (
                f"Slice {number} was acquired twice, and the headers do not say which breath-hold is the repeat. "
                "Check that the one used is sound."
            )
        if loop.undecoded:
            images = "1 image" if loop.undecoded == 1 else f"{loop.undecoded} images"
            yield f"The pixels of {images} of slice {number} are missing or damaged."
    first = stack.loops[0].first
    for loop, why in stack.passed_over:
        # The single cine that planned the stack has a name of its own, and is no loss.
        if why == BETWEEN_SLICES and (
            loop.first.series_uid == first.series_uid or loop.first.label == first.label != ""
        ):
            yield _dropped(stack, Dropped("it is out of step with the spacing", loop.plane.depth_mm(stack.normal)))


def _moved(stack: Stack) -> Iterator[str]:
    """Positions can be compared only within one frame of reference (PS3.3 C.7.4.1.1.1)."""
    slices = defaultdict(list)
    for number, loop in enumerate(stack.loops, start=1):
        if stated := {frame.frame_of_reference for frame in loop.frames} - {""}:
            slices[stated.pop() if len(stated) == 1 else None].append(number)
    # An anonymiser may give every image or every series one of its own, and they then say nothing.
    if len(slices) > 1 and max(map(len, slices.values())) > 1:
        shares = "; ".join(f"{_numbered(numbers)} in {_reference(uid)}" for uid, numbers in slices.items())
        yield (
            f"The slices lie in {'two' if len(slices) == 2 else len(slices)} frames of reference: {shares}. "
            "The table or the patient was moved between them, so they may overlap or leave a gap."
        )


def _reference(uid: str | None) -> str:
    if uid is None:
        return "one that is written differently in each image"
    return f"the one whose UID ends in {re.sub(r'[^0-9.]', '', uid)[-UID_ENDING:]}"


def _numbered(numbers: list[int]) -> str:
    if len(numbers) == 1:
        return f"slice {numbers[0]}"
    is_run = numbers[-1] - numbers[0] == len(numbers) - 1
    return f"slices {numbers[0]} to {numbers[-1]}" if is_run else f"slices {', '.join(map(str, numbers))}"
