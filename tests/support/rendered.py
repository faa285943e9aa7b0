"""What a stored cine result turns into, as a receiver would read it."""

import io
import subprocess

import pypdfium2
from pydicom import dcmread

from dicom_io.write.cine.pictures import render_pictures
from dicom_io.write.cine.render import render_measurements
from dicom_io.write.compression import compressed
from dicom_io.write.publication import OutputKind, Publication
from node.exams.correction import Correction
from pipeline.cine.pages import report_pages
from pipeline.imaging.annotation import Annotation
from pipeline.imaging.contours import Phase, Structure
from pipeline.report.edition import Edition
from pipeline.report.screens import sheets_of
from pipeline.report.typesetting import typeset
from tests.support import needs

FIRST = Publication()


def as_read(outputs):
    read = {}
    for output in outputs:
        compressed(output.dataset).save_as(buffer := io.BytesIO(), enforce_file_format=True)
        read[output.name] = dcmread(io.BytesIO(buffer.getvalue()))
    return read


def everything(stored, publication=FIRST):
    return as_read(render_measurements(stored, publication) + render_pictures(stored, publication, set(OutputKind)))


def with_rv_redrawn(examined, study):
    """The stored result after a reader has taken the RV out of its first slice at ES."""
    found, stored = examined(study)
    contours, digest = stored.views.contours, found.basis.digest
    index = int(contours.areas_mm2(Structure.RV)[Phase.ES].nonzero()[0][0])
    place = {"phase": contours.phases[Phase.ES] + 1, "slice": index + 1, "label": "rv"}
    taken_out = Annotation(part="function", digest=digest, paths=(), **place)
    return examined(study, corrections=(Correction("function", digest, "анна", {}, (taken_out,), id=1),))[1]


def poppler(tool, dataset, *options):
    command = [needs.tool(tool), *options]
    return subprocess.run(command, input=dataset.EncapsulatedDocument, capture_output=True, check=True).stdout


def pdf_pages(dataset):
    text = poppler("pdftotext", dataset, "-layout", "-", "-").decode()
    return [" ".join(page.split()) for page in text.split("\f")[:-1]]


def sheets(pdf):
    """The text of each, in the order in which it was set."""
    with pypdfium2.PdfDocument(pdf) as document:
        return [" ".join(sheet.get_textpage().get_text_range().split()) for sheet in document]


def words_on_screens(pages, result):
    """By the name of each picture, without painting it."""
    pdf = typeset(pages, Edition(result))
    with pypdfium2.PdfDocument(pdf) as document:
        return dict(zip((sheet.name for sheet in sheets_of(document, pages)), sheets(pdf), strict=True))


def pages_of(stored):
    return words_on_screens(report_pages(stored.result, stored.views, stored.long_axis), stored.result)
