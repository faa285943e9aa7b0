"""The pictures of a cine report."""

from collections.abc import Iterator, Sequence

from pipeline.cine.long_axis.view import View
from pipeline.cine.measurement.catalogue import SEGMENT_THICKNESS
from pipeline.cine.pages.bullseyes import bullseye_page
from pipeline.cine.pages.contours import contour_pages
from pipeline.cine.pages.images import ReportImages
from pipeline.cine.pages.long_axis import long_axis_page
from pipeline.cine.pages.reasoning import reasoning_pages
from pipeline.cine.pages.strain import has_strain, strain_page
from pipeline.cine.pages.summary import summary_pages
from pipeline.cine.result import CineReport
from pipeline.page import Edition, Page

REPORT_TITLE = "Cardiac function report"


def report_pages(
    result: CineReport, views: ReportImages, edition: Edition, long_axis: Sequence[View] = ()
) -> Iterator[Page]:
    yield from summary_pages(result, edition)
    yield from contour_pages(result, views, edition)
    if long_axis:
        yield long_axis_page(result, long_axis, views.contours, edition)
    if result.unoriented_segments or any(key in result.measurements for key in SEGMENT_THICKNESS):
        yield bullseye_page(result, edition)
    if has_strain(result):
        yield strain_page(result, long_axis, edition)
    yield from reasoning_pages(result, edition)
