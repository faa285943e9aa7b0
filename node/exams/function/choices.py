"""What a reader may choose for the stack and the patient."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, FiniteFloat, PositiveInt, ValidationError, field_validator
from pydantic_core import PydanticCustomError

from db.terms import NotAllowed
from node.exams.correction import Correction, InvalidChange, Standing
from node.exams.exam import SOURCE_FILE
from node.exams.function.files import FUNCTION
from pipeline.body import Misfit, check_entered
from pipeline.cine.motion.summary import NUMBERS, WALL_MOTION, Motion, Scores
from pipeline.cine.quality.ends import Coverage
from pipeline.cine.result import CineReport, StackSummary
from pipeline.errors import Rejection

COVERAGE = "coverage"
OF_THE_IMAGES = ("stack", "ed_phase", "es_phase", "left_out_slices", COVERAGE)
# These hold whichever stack is measured.
OF_THE_BODY = ("sex", "height_cm", "weight_kg", WALL_MOTION)
# A correction's key for the words that say what it redrew. A reader who sets it to None takes all of that back.
CONTOURS = "contours"


class Choices(BaseModel, extra="forbid"):
    """Phases and slices count from 1, as reports print them. None leaves a thing automatic."""

    stack: str | None = None
    ed_phase: PositiveInt | None = None
    es_phase: PositiveInt | None = None
    left_out_slices: list[PositiveInt] | None = None
    coverage: Coverage | None = None
    sex: Literal["M", "F"] | None = None
    height_cm: FiniteFloat | None = None
    weight_kg: FiniteFloat | None = None
    # By AHA number. It takes the place of all earlier scores, and a segment that it lacks is as the node proposes.
    wall_motion: dict[str, Motion] | None = None

    @field_validator("left_out_slices")
    @classmethod
    def _each_once(cls, numbers: list[int] | None) -> list[int] | None:
        return sorted(set(numbers or ())) or None

    @field_validator("wall_motion")
    @classmethod
    def _of_segments(cls, scores: dict[str, Motion] | None) -> dict[str, Motion] | None:
        if not scores:
            return None
        if scores.keys() - set(map(str, NUMBERS)):
            raise PydanticCustomError("segment", "The segments are numbered from 1 to 17")
        return {number: scores[number] for number in sorted(scores, key=int)}


def scores_in(choices: dict[str, Any]) -> Scores:
    return {int(number): Motion(score) for number, score in choices.get(WALL_MOTION, {}).items()}


def in_words(key: str, value: Any) -> str:
    """Completes "who …"."""
    if value is None:
        return {
            "stack": "went back to the automatic stack",
            "ed_phase": "went back to the automatic ED",
            "es_phase": "went back to the automatic ES",
            "left_out_slices": "took back the slices that were left out",
            COVERAGE: "left the coverage to the checks again",
            CONTOURS: "went back to the automatic contours",
            "sex": "went back to the recorded sex",
            "height_cm": "went back to the recorded height",
            "weight_kg": "went back to the recorded weight",
            WALL_MOTION: "went back to the proposed wall motion",
        }[key]
    match key:
        case "stack":
            return "chose the stack"
        case "ed_phase" | "es_phase":
            return f"set {key[:2].upper()} to phase {value}"
        case "left_out_slices":
            return f"left out slice {', '.join(map(str, value))}"
        case "coverage":
            return f"judged that the stack {'covers' if value == Coverage.WHOLE else 'does not cover'} the whole heart"
        case "sex":
            return f"entered the sex as {'male' if value == 'M' else 'female'}"
        case "height_cm":
            return f"entered a height of {value:g} cm"
        case "weight_kg":
            return f"entered a weight of {value:g} kg"
        case "wall_motion":
            return "scored the wall motion"
    return f"redrew {value}"


def standing_of(corrections: Sequence[Correction], digest: str = "") -> Standing:
    """Of the stack in use, which has this digest. From before it was chosen, only what is of the patient counts."""
    chosen_at = max((index for index, each in enumerate(corrections) if "stack" in each.changes), default=0)
    before = (
        replace(each, changes={key: each.changes[key] for key in OF_THE_BODY if key in each.changes}, annotations=())
        for each in corrections[:chosen_at]
    )
    return Standing.of([*before, *(each.on(digest) for each in corrections[chosen_at:])], Choices.model_fields)


def choose(
    asked: dict[str, Any], corrections: Sequence[Correction], report: CineReport, folder: Path | None
) -> Correction | None:
    standing = standing_of(corrections)
    if asked.get(CONTOURS):
        raise InvalidChange("contours: These are redrawn in the reading room.")
    source = json.loads((folder / SOURCE_FILE).read_bytes()) if folder else {}
    changes = new_choices({key: asked[key] for key in asked if key != CONTOURS}, standing, report.stack)
    check_body(changes, standing, source.get("height"), source.get("weight"))
    taken_back = [each.taken_back() for each in standing.annotations.values() if CONTOURS in asked]
    changes |= {CONTOURS: None} if taken_back else {}
    return Correction(FUNCTION, "", "", changes, tuple(taken_back)) if changes else None


def new_choices(asked: dict[str, Any], standing: Standing, stack: StackSummary | None) -> dict[str, Any]:
    """Those that differ from what stands. `stack` is the one that was measured."""
    try:
        wanted = Choices.model_validate(asked).model_dump(mode="json", exclude_unset=True)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidChange(f"{str(fault['loc'][0]).replace('_', ' ')}: {fault['msg']}.") from None
    stands = standing.choices
    if wanted.get("stack", stands.get("stack")) != stands.get("stack"):
        stands, stack = {key: value for key, value in stands.items() if key in ("stack", *OF_THE_BODY)}, None
    _check_against(Choices.model_validate(stands | wanted), stack, stands)
    return {key: value for key, value in wanted.items() if value != stands.get(key)}


def check_body(changes: dict[str, Any], standing: Standing, height: float | None, weight: float | None) -> None:
    """`height` and `weight` are as recorded."""
    entered = standing.choices | changes
    try:
        if changes.keys() & {"height_cm", "weight_kg"}:
            check_entered(entered.get("height_cm"), entered.get("weight_kg"), height, weight)
    except Rejection as refusal:
        raise (NotAllowed if isinstance(refusal, Misfit) else InvalidChange)(str(refusal)) from None


def _check_against(choices: Choices, stack: StackSummary | None, stands: dict[str, Any]) -> None:
    ed, es = choices.ed_phase, choices.es_phase
    if stack:
        if max(choices.left_out_slices or [0]) > stack.slices:
            raise NotAllowed(f"The stack has only {stack.slices} slices.")
        if max(ed or 0, es or 0) > stack.phases:
            raise NotAllowed(f"The stack has only {stack.phases} phases.")
        # The result shows the automatic phase only where no reader has set another.
        ed = ed or (None if "ed_phase" in stands else stack.ed_phase)
        es = es or (None if "es_phase" in stands else stack.es_phase)
    if ed and ed == es:
        raise NotAllowed("ED and ES cannot be the same phase.")
