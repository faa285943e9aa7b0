"""A short SR and a page, which tell whoever has a result that it must not be used."""

from dataclasses import replace

from pydicom.sr.coding import Code

from dicom_io.identity import Identity
from dicom_io.write import captures
from dicom_io.write.publication import Publication
from dicom_io.write.structured_report import group, ours, statement, structured_report, verdict_statements
from dicom_io.write.writer import Output, Writer
from pipeline.report.blocks import Columns, Page, Text
from pipeline.report.model import Report
from pipeline.report.screens import as_screens

SR_OFFSET, PAGE_OFFSET = 25, 27
IMAGING_PROCEDURE = Code("363679005", "SCT", "Imaging procedure")


def withdrawal(identity: Identity, marked: Report, publication: Publication) -> list[Output]:
    """The first of the report's reasons is the cause."""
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
    notice = Columns([150, 1100], [[], [Text("", 90), Text(marked.reasons[0], 44, "alert"), Text(words, 34)]], 0)
    # The page gives the cause, and the report's other reasons no longer matter.
    edition = replace(writer.edition, result=marked.model_copy(update={"reasons": []}))
    screens = as_screens([Page("withdrawal", "This result is withdrawn", [notice])], edition)
    series = writer.series(PAGE_OFFSET, "withdrawal page")
    return writer.finish([*reports, *captures.pages(writer, series, screens)])
