"""The pages and the PDF, as objects for the PACS."""

from collections.abc import Collection, Sequence

from dicom_io.pixel_history import PixelHistory
from dicom_io.write import captures
from dicom_io.write.cine.stored import StoredCine
from dicom_io.write.pdf import NOT_RECORDED, as_pdf
from dicom_io.write.publication import OutputKind, Publication
from dicom_io.write.writer import Output, Writer
from pipeline.body import Body
from pipeline.cine.pages import REPORT_TITLE, WHOLE_TITLE, report_pages
from pipeline.cine.pages.loop import loop_frames
from pipeline.cine.result import Subject
from pipeline.report.blocks import Page
from pipeline.report.passages import plain_summary
from pipeline.report.screens import as_screens


def render_pictures(
    stored: StoredCine, publication: Publication, kinds: Collection[OutputKind], further: Sequence[Page] = ()
) -> list[Output]:
    result, views, source = stored.result, stored.views, stored.source
    if views and result.stack:
        pages = report_pages(result, views, stored.long_axis, further)
    elif result.sections:
        pages = [plain_summary(result, WHOLE_TITLE), *further]
    else:
        return []
    title = WHOLE_TITLE if further or result.partial else REPORT_TITLE
    writer = Writer(source.identity, result, publication)
    outputs = []
    if OutputKind.PAGES in kinds:
        outputs += captures.pages(writer, writer.series(20, "report pages"), as_screens(pages, writer.edition))
    if OutputKind.LOOP in kinds and views and result.stack and len(views.loop_images):
        frames = loop_frames(views.as_in(result), writer.edition)
        frame_ms = result.stack.frame_interval_ms or 1000 / result.stack.phases
        movie = captures.movie(writer, writer.series(21, "contoured cine"), frames, frame_ms)
        outputs.append(Output(OutputKind.LOOP, "loop", movie))
    if OutputKind.PDF in kinds:
        pdf = as_pdf(pages, writer, title, _about_patient(stored))
        images = [(image.sop_class, image.sop_uid) for phase in source.frames or source.images for image in phase]
        document = captures.encapsulated_pdf(writer, writer.series(22, "report PDF"), title, pdf, images)
        outputs.append(Output(OutputKind.PDF, "report", document))
    return writer.finish(outputs, PixelHistory.worst([source.history, source.further_history]))


def _about_patient(stored: StoredCine) -> list[str]:
    if (subject := stored.result.subject) is None:
        body = Body.from_recorded(stored.source.height, stored.source.weight)
        subject = Subject(sex=stored.source.identity.sex, height_cm=body.height_cm, weight_kg=body.weight_kg)
    return [
        f"Sex {subject.sex or stored.source.identity.sex or NOT_RECORDED}",
        f"Height {subject.height_cm:g} cm" if subject.height_cm else f"Height {NOT_RECORDED}",
        f"Weight {subject.weight_kg:g} kg" if subject.weight_kg else f"Weight {NOT_RECORDED}",
    ]
