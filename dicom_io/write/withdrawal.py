"""A short SR and a page, which tell whoever has a result that it was wrong."""

from pydicom.sr.coding import Code

from dicom_io.identity import Identity
from dicom_io.write import captures
from dicom_io.write.publication import OutputKind, Publication
from dicom_io.write.structured_report import group, ours, statement, structured_report, verdict_statements
from dicom_io.write.writer import Output, Writer
from pipeline.page import MARGIN, WIDTH, Page
from pipeline.report.model import Report

SR_OFFSET, PAGE_OFFSET = 25, 27
IMAGING_PROCEDURE = Code("363679005", "SCT", "Imaging procedure")


def withdrawal(identity: Identity, marked: Report, publication: Publication) -> list[Output]:
    writer = Writer(identity, marked, publication)
    words = (
        f"Version {publication.version} of this result is withdrawn. The node cannot remove its images, contours, "
        "measurements and pages from the archive, so they may still be shown beside this notice."
    )
    summary = group(
        "Summary", statements=[*verdict_statements(writer), statement(ours("WITHDRAWN", "Withdrawn"), words)]
    )
    reports = [
        structured_report(writer, title, SR_OFFSET, IMAGING_PROCEDURE, [summary], [], "withdrawal")
        for title in publication.titles
    ]
    page = Page("summary", "This result is withdrawn", writer.edition())
    y = page.paragraph(4 * MARGIN, page.top + 150, WIDTH - 8 * MARGIN, marked.reasons[0], 44, page.theme.alert)
    page.paragraph(4 * MARGIN, y + 40, WIDTH - 8 * MARGIN, words, 34)
    capture = captures.capture(writer, writer.series(PAGE_OFFSET, "withdrawal page"), 1, page.pixels())
    return writer.finish([*reports, Output(OutputKind.PAGES, "withdrawal", capture)])
