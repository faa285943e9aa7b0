"""Rings of segments, each of which a reader can set to one of a few states."""

from node.exams.canvas import Described


class BullseyeState(Described):
    value: str
    name: str
    # Black can be read on it.
    colour: str
    # A character or two on each segment that has it. With none, a segment shows its key or the state's initial.
    mark: str = ""


class BullseyeSegment(Described):
    key: str
    name: str
    # From 0, the outermost. The innermost is a disc.
    ring: int
    # Anticlockwise from the right, as the page shows it.
    from_degrees: int
    to_degrees: int
    # What the report says, and what the node would. None where there is no score.
    value: str | None = None
    proposed: str | None = None
    # A reader set it.
    chosen: bool = False
    # In its tooltip, such as what was measured there.
    detail: str = ""
    # In a bullseye with no states: what is written on it, and any colour.
    text: str = ""
    colour: str = ""


class Bullseye(Described):
    # Those of its finding, and of the section that it stands in.
    key: str
    section: str
    title: str
    # The key of a draft's `changes` that takes the value of every chosen segment, by the segment's key.
    # With neither it nor states, the bullseye is only shown.
    choice: str = ""
    # What earlier readers chose, which counts while the draft has no such key.
    standing: dict[str, str] = {}
    # The key of another part's bullseye, which is shown again beside this one.
    beside: str = ""
    # What lies at the top, the left, the bottom and the right.
    sides: tuple[str, str, str, str] = ("Anterior", "Septal", "Inferior", "Lateral")
    states: list[BullseyeState] = []
    segments: list[BullseyeSegment]
    note: str = ""
