"""What a reader chooses or types."""

from typing import Literal

from node.exams.canvas.described import Described


class Option(Described):
    value: str | int
    text: str


class Field(Described):
    """A key of a draft's `changes`, which a reader chooses or types. Left empty, it is automatic."""

    key: str
    # Reset all sets a `reset`, to drop what earlier readers drew on the canvases of `redraws`.
    kind: Literal["choice", "number", "switch", "reset"]
    # Without one, it has no control.
    title: str = ""
    options: tuple[Option, ...] = ()
    # The value that counts while it is empty, and how a list of choices names that.
    automatic: str | bool | float | None = None
    blank: str = ""
    # Fields of one row stand side by side, over the problems that name that row as their `field`.
    row: str = ""
    # The part whose canvases the node must draw again when it changes. Reset all empties such a field.
    redraws: str | None = None
    # If it chooses other images, the fields that mean nothing on those. Neither does what the draft has drawn.
    clears: tuple[str, ...] = ()
    # Why it cannot be changed.
    locked: str = ""

    # Of a scene's field: it stands under the image while a canvas of this part is showing, and not in the report.
    part: str = ""
    # What earlier readers chose, which counts while the draft has no such key.
    standing: str | bool | float | None = None
    # Of a switch: what the draft gets when it is on. It shows as on only while that very value counts, so an
    # acceptance can name the digest of what was accepted. Off is False if `automatic` is on, and otherwise None.
    on: str | bool = True
    # The label that it is about, whose colour its row has.
    label: str = ""
    # A tooltip.
    help: str = ""
