"""The pages of a cine report."""

from collections.abc import Sequence

from pipeline.cine.long_axis.view import View
from pipeline.cine.pages.bullseyes import bullseye_page, has_bullseyes
from pipeline.cine.pages.contours import contour_pages
from pipeline.cine.pages.images import ReportImages
from pipeline.cine.pages.long_axis import long_axis_page
from pipeline.cine.pages.reasoning import reasoning_pages
from pipeline.cine.pages.strain import has_strain, strain_page
from pipeline.cine.pages.summary import summary_pages
from pipeline.cine.result import CineReport
from pipeline.report.blocks import Page

REPORT_TITLE, WHOLE_TITLE = "Cardiac function report", "Cardiac MRI report"


def report_pages(
    result: CineReport, views: ReportImages, long_axis: Sequence[View] = (), further: Sequence[Page] = ()
) -> list[Page]:
    pages = [*summary_pages(result), *contour_pages(result, views.as_in(result))]
    if result.long_axis:
        pages.append(long_axis_page(result, long_axis, views.contours))
    if has_bullseyes(result):
        pages.append(bullseye_page(result))
    if has_strain(result):
        pages.append(strain_page(result, long_axis))
    return [*pages, *further, *reasoning_pages(result)]
