"""Where a graph puts its values and its numbers."""

import numpy as np
import pytest

from pipeline.drawing.shapes import WHITE, Area, Strokes, Text
from pipeline.page import Edition, Page
from pipeline.plot import Plot, span_of
from pipeline.report.model import Report, Status
from tests.support.rendered import shapes_on


@pytest.fixture
def plot():
    page = Page("graph", "A graph", Edition(Report(status=Status.OK, reasons=[])))
    page.shapes.clear()
    return Plot(page, Area(100, 300, 800, 200), (0, 0.8), (-25, 25))


def test_each_number_stands_at_its_value(plot):
    plot.scales(4, 2)
    numbers = shapes_on(plot.page, Text)
    assert [each.words for each in numbers] == ["0", "0.2", "0.4", "0.6", "0.8", "−25", "0", "25"]
    assert [each.x + each.width / 2 for each in numbers[:5]] == pytest.approx([100, 300, 500, 700, 900])
    assert [each.y for each in numbers[5:]] == pytest.approx([506, 406, 306])


def test_a_line_has_a_gap_where_it_has_no_value(plot):
    plot.line([0, 0.1, 0.2, 0.3, 0.8], [25, 0, np.nan, 0, -25], WHITE, 2)
    (strokes,) = shapes_on(plot.page, Strokes)
    assert np.allclose(strokes.lines, [[(100, 300), (200, 400)], [(400, 400), (900, 500)]])


def test_a_scale_for_one_value_still_has_a_length():
    low, high = span_of([7, 7])
    assert low < 7 < high
