"""The pages and the PDF, as objects for the PACS."""

from collections.abc import Collection
from dataclasses import replace

from dicom_io.pixel_history import UNTOUCHED
from dicom_io.write import captures
from dicom_io.write.angio import SERIES_OFFSET
from dicom_io.write.angio.stored import StoredAngio
from dicom_io.write.pdf import as_pdf
from dicom_io.write.publication import OutputKind, Publication
from dicom_io.write.writer import Output, Writer
from pipeline.angio.pages import REPORT_TITLE, Shown, run_page
from pipeline.report.passages import plain_summary
from pipeline.report.screens import as_screens

PAGES_OFFSET, PDF_OFFSET = SERIES_OFFSET + 2, SERIES_OFFSET + 3


def render_pictures(stored: StoredAngio, publication: Publication, kinds: Collection[OutputKind]) -> list[Output]:
    result, reported = stored.result, stored.reported()
    pages = [plain_summary(result, REPORT_TITLE)] if result.signature or result.further_sections else []
    # With no summary to refer to, each run gives the reasons itself.
    every_reason, histories = not pages and len(result.reasons) > 1, {}
    for key, run, pixels in reported:
        page = run_page(key.run + 1, Shown(run, pixels, key.segments, key.curves))
        pages.append(replace(page, every_reason=every_reason))
        histories[page.name] = key.history
    if not pages:
        return []
    writer = Writer(stored.source.identity, result, publication)
    outputs = []
    if OutputKind.PAGES in kinds:
        screens = as_screens(pages, writer.edition)
        outputs += captures.pages(writer, writer.series(PAGES_OFFSET, "candidates"), screens)
        for screen, output in zip(screens, outputs, strict=True):
            histories.get(screen.page.name, UNTOUCHED).stamp(output.dataset)
    if OutputKind.PDF in kinds:
        pdf, images = as_pdf(pages, writer, REPORT_TITLE), [(key.sop_class, key.sop_uid) for key, *_ in reported]
        document = captures.encapsulated_pdf(writer, writer.series(PDF_OFFSET, "report PDF"), REPORT_TITLE, pdf, images)
        outputs.append(Output(OutputKind.PDF, "report", document))
    return writer.finish(outputs)
