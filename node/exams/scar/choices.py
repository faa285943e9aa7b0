"""What a reader chooses of late enhancement. A confirmation is of the very masks and scores that they saw."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from node.exams.correction import Correction, InvalidChange, Standing, joined
from pipeline.cine.motion.summary import NUMBERS
from pipeline.scar.summary import SCAR, Method, Score, Scores, Verdict

METHOD, SEGMENTS, CONFIRMED = KEYS = f"{SCAR}.method", f"{SCAR}.segments", f"{SCAR}.confirmed"
# Under this key, a correction says that it has drawn.
DRAWN = SCAR
# The points that place the segments where no cine does.
INSERTIONS = ("anterior_insertion", "inferior_insertion")


@dataclass(frozen=True)
class Chosen:
    method: Method
    scores: Scores
    verdict: Verdict | None
    # The digest that the verdict was given for.
    seen: str

    @classmethod
    def of(cls, choices: Mapping[str, Any]) -> "Chosen":
        verdict, _, seen = choices.get(CONFIRMED, "").partition(":")
        scores = {int(number): Score(score) for number, score in choices.get(SEGMENTS, {}).items()}
        return cls(Method(choices.get(METHOD, Method.NETWORK)), scores, Verdict(verdict) if verdict else None, seen)


def confirmation(verdict: str, digest: str) -> str:
    return f"{verdict}:{digest}"


def standing_of(corrections: Iterable[Correction], digest: str) -> Standing:
    return Standing.of((each for each in corrections if each.digest == digest), KEYS)


def asked_in(choices: Mapping[str, Any]) -> dict[str, Any]:
    """This part's keys, with None for each that is to be automatic. Raises InvalidChange."""
    asked = {key: value for key, value in choices.items() if key.startswith(f"{SCAR}.")}
    if unknown := asked.keys() - set(KEYS):
        raise InvalidChange(f"{min(unknown)[:64]}: There is no such choice.")
    method, verdict, scores = (asked.get(key) for key in (METHOD, CONFIRMED, SEGMENTS))
    if method not in (None, *Method):
        raise InvalidChange(f"{METHOD}: It should be one of {joined(Method)}.")
    if verdict is not None and not (isinstance(verdict, str) and len(verdict) <= 64 and _verdict_in(verdict)):
        raise InvalidChange(f"{CONFIRMED}: It should be one of {joined(Verdict)}.")
    if scores is not None and not _are_scores(scores):
        raise InvalidChange(f"{SEGMENTS}: Give segments from 1 to 17, each with one of {joined(Score)}.")
    return {key: None if value in (Method.NETWORK, {}) else value for key, value in asked.items()}


def in_words(changes: Mapping[str, Any]) -> dict[str, str]:
    """By key. Each completes "who …", and gives away nothing that a reader may leave out."""
    words = {
        DRAWN: "redrew the late enhancement",
        METHOD: "chose how late enhancement is measured",
        SEGMENTS: "scored late enhancement by segment",
        CONFIRMED: "read the late enhancement",
    }
    undone = "put a choice about the late enhancement back"
    return {key: undone if changes[key] is None else words[key] for key in words if key in changes}


def _verdict_in(text: str) -> bool:
    return text.partition(":")[0] in list(Verdict)


def _are_scores(scores: object) -> bool:
    numbers = [str(number) for number in NUMBERS]
    return isinstance(scores, dict) and all(key in numbers and value in list(Score) for key, value in scores.items())
