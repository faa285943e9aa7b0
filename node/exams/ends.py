"""The frames at which a group begins and ends. The room opens on them, since most mends are made there."""

from node.exams.canvas import Described


class Switch(Described):
    """A group on one frame, and what would follow if it were taken in or out."""

    # The heading that it stands under. There, each key phase is a row and each slice a column.
    end: str
    phase: int
    slice: int
    group: str
    # A few characters for its button, and what they stand for.
    text: str
    title: str
    # It would move a number so far that it deserves a look.
    stands_out: bool = False


class Ends(Described):
    part: str
    digest: str
    # On the button that shows them; and a line over them, which explains the switches' `text`.
    title: str
    legend: str
    switches: tuple[Switch, ...]
