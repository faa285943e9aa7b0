"""Finds the short-axis cine in a subject's folder of NIfTI files, as M&Ms and UK Biobank's tools lay them out."""

import re
from pathlib import Path

from pipeline.errors import Rejection
from pipeline.formats import INFO_FILE, is_nifti
from pipeline.formats.nifti import shape_of

LABELS = {"gt", "seg", "segmentation", "label", "labels", "mask", "masks", "pred", "prediction"}
SHORT_AXIS, OTHER_VIEWS = {"sa", "sax", "short"}, {"la", "lax", "2ch", "3ch", "4ch", "ao", "lvot"}
MOST_NAMED = 5


def cine_in(folder: Path) -> Path:
    """Where there is a choice that the names do not settle, none is made."""
    files = sorted(filter(is_nifti, folder.iterdir()))
    # A word that all of the names share, such as a subject's initials, says nothing about one of them.
    shared = set.intersection(*map(_words, files)) if len(files) > 1 else set()
    images = [path for path in files if not (LABELS | OTHER_VIEWS) & (_words(path) - shared)]
    named = [path for path in images if SHORT_AXIS & _words(path)]
    cines = list(filter(_is_stack_in_time, named)) or list(filter(_is_stack_in_time, images))
    if len(cines) > 1:
        raise Rejection(f"The folder holds several cine stacks: {_listed(cines)}. Give each file as an input.")
    if not cines:
        raise Rejection(
            f"None of the folder's NIfTI files is a 4D short-axis cine: {_listed(files)}. "
            f"Images of ED and ES alone need ACDC's layout, with an {INFO_FILE}."
        )
    return cines[0]


def _words(path: Path) -> set[str]:
    return set(re.split(r"[^a-z0-9]+", path.name.lower()))


def _is_stack_in_time(path: Path) -> bool:
    shape = shape_of(path)
    return len(shape) == 4 and min(shape) > 1


def _listed(paths: list[Path]) -> str:
    more = len(paths) - MOST_NAMED
    return ", ".join(path.name for path in paths[:MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
