"""The pages and the PDF, as objects for the PACS."""

from collections.abc import Collection, Iterator

from dicom_io.pixel_history import UNTOUCHED, PixelHistory
from dicom_io.write import captures
from dicom_io.write.angio.report import SERIES_OFFSET
from dicom_io.write.angio.stored import StoredAngio
from dicom_io.write.pdf import as_pdf
from dicom_io.write.publication import OutputKind, Publication
from dicom_io.write.writer import Output, Writer
from pipeline.angio.pages import REPORT_TITLE, Shown, run_pages, signature_pages
from pipeline.page import Edition, Page

PAGES_OFFSET, PDF_OFFSET = SERIES_OFFSET + 2, SERIES_OFFSET + 3


def render_pictures(stored: StoredAngio, publication: Publication, kinds: Collection[OutputKind]) -> list[Output]:
    writer = Writer(stored.source.identity, stored.result, publication)

    def pages_with_history(edition: Edition) -> Iterator[tuple[Page, PixelHistory]]:
        yield from ((page, UNTOUCHED) for page in signature_pages(edition))
        for key, pixels in zip(stored.source.key_frames, stored.pixels, strict=True):
            shown = Shown(stored.result.runs[key.run], pixels, key.segments, key.curves)
            yield from ((page, key.history) for page in run_pages(key.run + 1, shown, edition))

    outputs = []
    if OutputKind.PAGES in kinds:
        series = writer.series(PAGES_OFFSET, "candidates")
        for number, (page, history) in enumerate(pages_with_history(writer.edition()), start=1):
            capture = captures.capture(writer, series, number, page.pixels())
            history.stamp(capture)
            outputs.append(Output(OutputKind.PAGES, page.name, capture))
    if OutputKind.PDF in kinds and stored.pixels:
        series = writer.series(PDF_OFFSET, "report PDF")
        pages = (page for page, _ in pages_with_history(writer.edition(writer.paper)))
        pdf = as_pdf(pages, writer.paper, REPORT_TITLE, stored.source.identity)
        outputs.append(Output(OutputKind.PDF, "report", captures.encapsulated_pdf(writer, series, REPORT_TITLE, pdf)))
    return writer.finish(outputs)
