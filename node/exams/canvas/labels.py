"""What can be drawn on a canvas."""

from collections.abc import Sequence
from itertools import cycle

from node.exams.canvas.described import Described
from pipeline.imaging.annotation import Shape

ORANGE, YELLOW, BLUE, PINK, GREEN = COLOURS = ("#e66100", "#f0e442", "#56b4e9", "#f29bd2", "#2fd6a3")


class Hints(Described):
    """What the page says under the image. It has plain words of its own for those that are left empty."""

    drag: str = ""
    draw: str = ""
    # After a stroke that made nothing.
    slip: str = ""
    click: str = ""
    second_click: str = ""
    # When the ends for a suggestion are known already, and once one has come.
    suggest: str = ""
    suggested: str = ""
    off_key_phase: str = ""
    # Follows the canvas's fault, and says what to do about it.
    fault: str = ""


class Label(Described):
    """Something that can be drawn. Labels of one part that have the same name are one to the reader."""

    name: str
    shape: Shape = Shape.RING
    # On its button, and in a sentence. `Canvas.of` fills these four in where they are empty.
    title: str = ""
    words: str = ""
    colour: str = ""
    key: str = ""
    # In the list of keys, if it is not "Choose the …".
    help: str = ""
    hints: Hints = Hints()

    # The node never draws it, so a reset leaves it alone.
    readers_own: bool = False
    # It can be mended, but not deleted.
    required: bool = False
    # A reader can adopt the node's as their own, unchanged.
    keepable: bool = False
    # It stands on one frame only, and drawing it on another moves it there.
    once: bool = False
    # Choosing it goes to this phase, unless it has been drawn on another.
    phase: int | None = None

    # It has no button until it is drawn, which an `Adder` does. Deleting it makes it spare again.
    spare: bool = False
    # A drag moves all of it, from inside it too. The other tools reshape it.
    moves_whole: bool = False

    # Of a ring: its inside is tinted.
    filled: bool = False
    # Of a ring: a brush adds to it and erases from it. The draft gets the rings around the result, with their holes.
    brushed: bool = False
    # Of a ring: the point that a click sets, and from which the part derives the ring (see `Overlay.derived`).
    # That label has no button and is hidden once the ring is there. Deleting the ring deletes it too.
    seed: str | None = None
    # Of a ring: the ring inside it, which it follows where they run together and can be moved out to.
    encloses: str | None = None
    # Of a ring: what lies inside the first of these that is drawn does not count, and is dotted.
    yields_to: tuple[str, ...] = ()
    # Of a line: it encloses an area together with the chord between its ends.
    has_chord: bool = False
    # Of a line: the node can suggest it from its two ends, which may be those of another label's line.
    suggested: bool = False
    ends_from: str | None = None
    # Of a point: the point to click next, to which a line is drawn. That one has no button of its own.
    then: str | None = None


class Group(Described):
    """Rings that are taken in, taken out, copied and moved together."""

    title: str
    labels: tuple[str, ...]
    key: str
    # If the part answers clicks that say "this is" or "this is not" the group: the key of that tool.
    mend_key: str = ""


class Adder(Described):
    """A button after which a click adds one more of something. It is disabled while all its labels are drawn."""

    # Such as "Add a vessel".
    title: str
    key: str
    # Spare labels, of which it takes the first that is not drawn.
    labels: tuple[str, ...]
    # The click sets that label's `seed`. If it has none, the click draws a circle of this size.
    radius_mm: float = 8
    hint: str = ""


def completed(labels: Sequence[Label]) -> tuple[Label, ...]:
    return tuple(map(_completed, labels, range(1, len(labels) + 1), cycle(COLOURS)))


def _completed(label: Label, number: int, colour: str) -> Label:
    title = label.title or label.name.capitalize()
    digit = str(number) if number <= 9 else ""
    defaults = {"title": title, "words": label.title or label.name, "colour": colour, "key": digit}
    return label.model_copy(update={key: getattr(label, key) or value for key, value in defaults.items()})
