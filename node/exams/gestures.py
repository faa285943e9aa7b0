"""A reader's clicks on one frame, what a part answers, and the edits that it offers by itself.

Phases and slices count from 1, and points are millimetres from the top left corner of the image.
"""

from typing import Annotated, Any

from pydantic import BaseModel, Field, PositiveInt

from node.exams.canvas import Described
from pipeline.imaging.annotation import Annotation, Point

MAX_CLICKS = 20
Name = Annotated[str, Field(max_length=128)]


class Click(BaseModel, frozen=True, extra="forbid"):
    at: Point
    # "This is", or else "this is not".
    inside: bool = True
    # Which of the group's labels the reader had chosen, if any.
    label: Name = ""


class Gesture(BaseModel, frozen=True, extra="forbid"):
    part: Name
    # Left empty, it is the part's first canvas.
    digest: Name = ""
    phase: PositiveInt
    slice: PositiveInt = 1
    # The title of one of the canvas's groups.
    group: Name
    # The newest is last, and the draft holds the answer to the others. With none, it asks to take the group in.
    clicks: Annotated[tuple[Click, ...], Field(max_length=MAX_CLICKS)] = ()


class Answer(Described):
    # Each takes the place of what the draft has for its frame and label. One with empty paths deletes that.
    annotations: tuple[Annotation, ...]
    # For the line under the image.
    words: str = ""


class Step(Described):
    """Takes a group into a frame or out of it, as the group's key would."""

    phase: int
    slice: int
    group: str
    take_in: bool


class Mend(Described):
    """An edit that a remark offers, on the remark's canvas. It is one step of undo."""

    # On its button.
    words: str
    steps: tuple[Step, ...] = ()
    # Keys of the draft. A mend that sets any is the reader's own word, so it has a button and no key.
    sets: dict[str, Any] = {}
