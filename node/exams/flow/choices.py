"""What a reader can choose for a plane and its vessels. Each key holds the start of the plane's digest."""

from collections.abc import Iterator, Mapping
from typing import Any

from node.exams.correction import Correction
from pipeline.flow.report import FLOW
from pipeline.flow.vessels import LABELS, WORDS, Name
from pipeline.flow.wording import number_of

CORRECTION, VENC, NAME, LEFT_OUT = "correction", "venc", "name", "left_out"
UNNAMED = "unnamed"
# In a correction's changes, beside the choices: the plane in words, which outlasts its images.
ON = "flow.on"
VENC_CM_S = (10, 1000)
SEED = "_seed"


def key_for(plane: str, *words: str) -> str:
    return ".".join([FLOW, plane, *words])


def keys_for(plane: str) -> list[str]:
    of_vessels = (key_for(plane, label, kind) for label in LABELS for kind in (NAME, LEFT_OUT))
    return [key_for(plane, CORRECTION), key_for(plane, VENC), *of_vessels]


def kind_of(key: str) -> str:
    return key.rpartition(".")[2]


def fault_in(key: str, value: Any) -> str | None:
    if value is None:
        return None
    if kind_of(key) == VENC:
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        low, high = VENC_CM_S
        return None if is_number and low <= value <= high else f"Give the VENC in cm/s, from {low} to {high}."
    if kind_of(key) == NAME:
        return None if value in (*Name, UNNAMED) else f"A vessel's name is one of {', '.join((*Name, UNNAMED))}."
    return None if isinstance(value, bool) else f"{kind_of(key).replace('_', ' ').capitalize()}: Give true or false."


def normalised(key: str, value: Any) -> Any:
    """What is automatic anyway is no choice."""
    return None if (kind_of(key), value) in ((CORRECTION, True), (LEFT_OUT, False)) else value


def choice_words(key: str, value: Any, plane: str) -> str:
    """Completes "who …"."""
    if (kind := kind_of(key)) == VENC:
        return f"entered a VENC of {value:g} cm/s for {plane}" if value else f"took back the VENC of {plane}"
    if kind == CORRECTION:
        return f"switched {'on' if value is None else 'off'} the background correction of {plane}"
    vessel = f"vessel {number_of(key.split('.')[2])} of {plane}"
    if kind == LEFT_OUT:
        return f"{'left out' if value else 'took back in'} {vessel}"
    if value is None:
        return f"took back the name of {vessel}"
    return f"left {vessel} unnamed" if value == UNNAMED else f"named {vessel} the {WORDS[Name(value)]}"


def drawing_words(label: str, plane: str) -> str:
    return f"outlined vessel {number_of(label.removesuffix(SEED))} of {plane}"


def in_words(correction: Correction) -> Iterator[str]:
    changes: Mapping[str, Any] = correction.changes
    yield from (choice_words(key, value, changes[ON]) for key, value in changes.items() if key != ON)
    yield from dict.fromkeys(drawing_words(each.label, changes[ON]) for each in correction.annotations)
