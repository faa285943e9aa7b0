"""How a part describes its images to the reading room's page, which knows canvases, shapes, labels and fields only.

Phases and slices count from 1, and points are millimetres from the top left corner of the image.
"""

from node.exams.canvas.companion import Companion, Level
from node.exams.canvas.described import Described
from node.exams.canvas.fields import Field, Option
from node.exams.canvas.images import Box, Caliper, Canvas, Crossings, KeyPhase, Mark, annotation_of, windows_for
from node.exams.canvas.labels import BLUE, COLOURS, GREEN, ORANGE, PINK, YELLOW, Adder, Group, Hints, Label
from node.exams.canvas.overlay import Brief, Curve, Graph, Overlay, Row, Size, Table, Tag, Trace

__all__ = [
    "BLUE",
    "COLOURS",
    "GREEN",
    "ORANGE",
    "PINK",
    "YELLOW",
    "Adder",
    "Box",
    "Brief",
    "Caliper",
    "Canvas",
    "Companion",
    "Crossings",
    "Curve",
    "Described",
    "Field",
    "Graph",
    "Group",
    "Hints",
    "KeyPhase",
    "Label",
    "Level",
    "Mark",
    "Option",
    "Overlay",
    "Row",
    "Size",
    "Table",
    "Tag",
    "Trace",
    "annotation_of",
    "windows_for",
]
