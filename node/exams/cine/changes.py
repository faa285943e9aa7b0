"""What a reader may change in a cine result, and what a run of such changes comes to."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError, field_validator

from db.terms import VIEW, NotAllowed
from node.exams.cine.view_edits import ViewEdits, is_on_view
from node.exams.edit import Edit
from node.exams.interface import InvalidChange
from pipeline.body import Body
from pipeline.cine.atria.tracings import Tracing
from pipeline.cine.result import CineReport, StackSummary

# These mean nothing on another stack.
OF_ONE_STACK = ("ed_phase", "es_phase", "left_out_slices", "contours")


class Changes(BaseModel):
    """Phases and slices count from 1, as reports print them. None leaves a thing automatic."""

    model_config = ConfigDict(extra="forbid")

    stack: str | None = None
    ed_phase: PositiveInt | None = None
    es_phase: PositiveInt | None = None
    left_out_slices: list[PositiveInt] | None = None
    # Says what was redrawn. The correction's labels hold it.
    contours: str | None = Field(None, max_length=2000)
    # Says what stands drawn on the long-axis views. Corrections of their own hold it.
    traced: str | None = None
    sex: Literal["M", "F"] | None = None
    height_cm: float | None = Field(None, ge=40, le=250)
    weight_kg: float | None = Field(None, ge=2, le=350)

    @field_validator("left_out_slices")
    @classmethod
    def _each_once(cls, numbers: list[int] | None) -> list[int] | None:
        return sorted(set(numbers or ())) or None

    def describe(self, key: str) -> str:
        return {
            "stack": "chose the stack",
            "ed_phase": f"set ED to phase {self.ed_phase}",
            "es_phase": f"set ES to phase {self.es_phase}",
            "left_out_slices": f"left out slice {', '.join(map(str, self.left_out_slices or ()))}",
            "contours": f"redrew {self.contours}",
            "sex": f"entered the sex as {'male' if self.sex == 'M' else 'female'}",
            "height_cm": f"entered a height of {self.height_cm or 0:g} cm",
            "weight_kg": f"entered a weight of {self.weight_kg or 0:g} kg",
        }[key]


@dataclass(frozen=True)
class Standing:
    """What the edits come to. A later one overrules an earlier, and each change keeps its own author."""

    changes: Changes
    # By the key of each change that stands.
    made_by: dict[str, Edit]
    # The edits whose redrawn contours are part of what stands.
    redrawings: tuple[Edit, ...]
    views: ViewEdits = field(default_factory=ViewEdits)

    @classmethod
    def of(cls, edits: Sequence[Edit]) -> "Standing":
        """Of the stack and the patient. `on_views` adds the rest, once the views are known."""
        made_by: dict[str, Edit] = {}
        redrawings: list[Edit] = []
        for edit in (each for each in edits if not is_on_view(each)):
            if "stack" in edit.changes:
                made_by = {key: earlier for key, earlier in made_by.items() if key not in OF_ONE_STACK}
            made_by |= dict.fromkeys(edit.changes, edit)
            made_by = {key: last for key, last in made_by.items() if last.changes[key] is not None}
            if "contours" not in made_by or "stack" in edit.changes:
                redrawings = []
            if edit.changes.get("contours"):
                redrawings.append(edit)
        changes = Changes.model_validate({key: edit.changes[key] for key, edit in made_by.items()})
        return cls(changes, made_by, tuple(redrawings))

    def on_views(self, edits: Sequence[Edit], names: Mapping[str, str]) -> "Standing":
        """Takes all of the study's edits, whatever stack they were made beside, and the views' names by digest."""
        views = ViewEdits.of(edits, names)
        traced = "; ".join(what for _, what in views.credits) or None
        return replace(self, changes=self.changes.model_copy(update={"traced": traced}), views=views)

    @property
    def tracings(self) -> dict[str, tuple[Tracing, ...]]:
        return self.views.tracings

    @property
    def moves_contours(self) -> bool:
        return any(key in self.made_by for key in OF_ONE_STACK)

    @property
    def notes(self) -> list[str]:
        by_author = defaultdict(list)
        for key in Changes.model_fields:
            if key in self.made_by and key != "contours":
                by_author[self.made_by[key].author].append(self.changes.describe(key))
        for edit in self.redrawings:
            by_author[edit.author].append(Changes(contours=edit.changes["contours"]).describe("contours"))
        for author, what in self.views.credits:
            by_author[author].append(f"drew {what}")
        return [f"Reissued by {author}, who {'; '.join(made)}." for author, made in by_author.items()]


def checked_changes(
    asked: dict[str, Any], standing: dict[str, Any], result: CineReport, has_labels: bool
) -> dict[str, Any]:
    if VIEW in asked and has_labels:
        return asked
    if "traced" in asked:
        raise InvalidChange("traced: The long-axis views are drawn on in the reading room.")
    try:
        # The author is whoever is logged in.
        wanted = Changes.model_validate({key: asked[key] for key in asked if key != "author"}).model_dump(
            exclude_unset=True
        )
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidChange(f"{str(fault['loc'][0]).replace('_', ' ')}: {fault['msg']}.") from None
    if wanted.get("contours") and not has_labels:
        raise InvalidChange("contours: These are redrawn in the reading room.")
    other_stack = wanted.get("stack", standing.get("stack")) != standing.get("stack")
    if other_stack:
        standing = {key: value for key, value in standing.items() if key not in OF_ONE_STACK}
    whole = Changes.model_validate(standing | wanted)
    _check_against(whole, None if other_stack else result.stack, standing)
    if complaints := Body.from_recorded(whole.height_cm, whole.weight_kg).notes:
        raise NotAllowed(complaints[0].replace("recorded ", "").replace(" and were left out", ""))
    # Two redrawings may be described in the same words.
    return {key: value for key, value in wanted.items() if value != standing.get(key) or (key == "contours" and value)}


def _check_against(changes: Changes, stack: StackSummary | None, standing: dict[str, Any]) -> None:
    ed, es = changes.ed_phase, changes.es_phase
    if stack:
        if max(changes.left_out_slices or [0]) > stack.slices:
            raise NotAllowed(f"The stack has only {stack.slices} slices.")
        if max(ed or 0, es or 0) > stack.phases:
            raise NotAllowed(f"The stack has only {stack.phases} phases.")
        # The result shows the automatic phase only where no reader has set another.
        ed = ed or (None if "ed_phase" in standing else stack.ed_phase)
        es = es or (None if "es_phase" in standing else stack.es_phase)
    if ed and ed == es:
        raise NotAllowed("ED and ES cannot be the same phase.")


def lapse_reason(lapsed: Sequence[Edit]) -> str:
    authors = " and ".join(dict.fromkeys(edit.author for edit in lapsed))
    return f"The corrections by {authors} have lapsed, because the pixels or the geometry of the images have changed."
