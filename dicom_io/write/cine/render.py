"""The images, SEGs and SR that go to the PACS."""

from collections.abc import Mapping

from dicom_io.write.cine.report import PHASES, SITES, cine_report
from dicom_io.write.cine.stored import StoredCine
from dicom_io.write.derived_stack import CopiedFrom, as_integers, derived_stack
from dicom_io.write.further import Written
from dicom_io.write.publication import OutputKind, Publication
from dicom_io.write.segmentation import SegmentStyle, segmentation
from dicom_io.write.writer import Output, Writer
from pipeline.cine.pages.contours import COLOURS
from pipeline.imaging.contours import Structure

SEGMENT_NAMES = {Structure.RV: "RV cavity", Structure.MYOCARDIUM: "LV myocardium", Structure.LV: "LV cavity"}


def render_measurements(
    stored: StoredCine, publication: Publication, further: Mapping[str, Written] = {}
) -> list[Output]:
    """A viewer draws a SEG on the wrong phase of a cine, so ED and ES each get a stack of their own to carry one."""
    writer = Writer(stored.source.identity, stored.result, publication)
    outputs, stacks, segs = [], [], []
    views = stored.views and stored.views.as_in(stored.result)
    if views and views.labels.any() and (placement := stored.source.placement):
        source, spacing_mm = stored.source, views.geometry.slice_spacing_mm
        pixels, labels = as_integers(views.geometry.on_scanner_grid(views.images)), views.contours.on_scanner_grid()
        bundles = stored.result.stack.bundles if stored.result.stack else []
        for phase, short in enumerate(PHASES):
            copied = CopiedFrom(
                "One phase of the cine stack",
                source.images[phase],
                placement,
                spacing_mm,
                source.frame_of_reference or "",
                source.acquisition,
                source.history,
            )
            series = writer.series(1 + 2 * phase, f"{short} images")
            images = derived_stack(writer, series, short.lower(), copied, pixels[phase], labels[phase])
            outputs += images
            stack = [image.dataset for image in images]
            edited = {edit.structure for edit in stored.result.edited if edit.phase == short}
            segments = [
                SegmentStyle(f"{SEGMENT_NAMES[part]} {short}", SITES[part], COLOURS[part], edited=part.name in edited)
                for part in Structure
            ]
            series, bundle = writer.series(2 + 2 * phase, f"{short} contours"), bundles[phase] if bundles else None
            outputs.append(segmentation(writer, f"seg-{short.lower()}", series, stack, labels[phase], segments, bundle))
            stacks.append(stack)
            segs.append(outputs[-1].dataset)
    more = [each for part in further.values() for each in part.outputs]
    reports = [cine_report(writer, stored.result, title, stacks, segs, further) for title in publication.titles]
    # The SR follows all that it refers to, and waits for nothing else.
    later = sorted(more + reports, key=lambda output: output.kind is OutputKind.MAPS)
    return [*writer.finish(outputs, stored.source.history), *writer.finish(later, stored.source.further_history)]
