"""The late-enhancement stack, its SEG, and its groups in the SR."""

from collections.abc import Iterator
from pathlib import Path

import highdicom as hd
import numpy as np
from pydicom.sr.coding import Code

from dicom_io.write.cine.report import SITES
from dicom_io.write.cine.wall_motion import NODE, READER, SCORED_BY, SEGMENT_CODES
from dicom_io.write.derived_stack import CopiedFrom, as_integers, derived_stack
from dicom_io.write.further import Written
from dicom_io.write.scar.stored import measured_in
from dicom_io.write.segmentation import SegmentStyle, segmentation
from dicom_io.write.structured_report import CONTAINS, Group, concept, group, modifier, number, ours
from dicom_io.write.writer import Output, Writer
from pipeline.imaging.contours import Structure
from pipeline.scar.catalogue import CATALOGUE, EXTENTS, TOTALS, TRANSMURALITIES, WALL_MASS
from pipeline.scar.masks import Outline
from pipeline.scar.pages import COLOURS, name_of
from pipeline.scar.report import WithScar
from pipeline.scar.summary import Scar, Verdict
from pipeline.scar.tissue import Tissue

IMAGES_OFFSET, SEG_OFFSET = 40, 41
LATE_ENHANCEMENT = Code("122664", "DCM", "Late Contrast Enhancement")
ALTERED_STRUCTURE = Code("49755003", "SCT", "Morphologically Abnormal Structure")
METHOD = Code("370129005", "SCT", "Measurement Method")
MYOCARDIUM = SITES[Structure.MYOCARDIUM]
SCORE = ours("SCAR-SCORE", "Transmurality of late enhancement")


def written(folder: Path, report: WithScar, writer: Writer) -> Written:
    if (scar := report.scar) is None:
        return Written()
    return Written(_stack_with_seg(folder, report, scar, writer), list(_groups(report, scar, writer)))


def _stack_with_seg(folder: Path, report: WithScar, scar: Scar, writer: Writer) -> list[Output]:
    if (measured := measured_in(folder)) is None:
        return []
    source, geometry, stack = measured
    labels = geometry.on_scanner_grid(stack.labels_in(report))
    if not (labels.any() and geometry.placement):
        return []
    copied = CopiedFrom(
        "The late-enhancement stack",
        source.images,
        geometry.placement,
        geometry.slice_spacing_mm,
        source.frame_of_reference,
        source.acquisition,
        source.history,
    )
    pixels = as_integers(geometry.on_scanner_grid(stack.images))
    # The window is set by the network's heart, so that versions share the images whatever a reader draws.
    heart = geometry.on_scanner_grid(stack.automatic)
    images = derived_stack(writer, writer.series(IMAGES_OFFSET, "LGE images"), "lge", copied, pixels, heart)
    # An empty segment would say that there is none of it.
    present = [tissue for tissue in Tissue if (labels == tissue).any()]
    numbered = np.zeros(len(Tissue) + 1, np.uint8)
    numbered[present] = range(1, len(present) + 1)
    moved = stack.labels != stack.automatic
    edited = np.union1d(stack.labels[moved], stack.automatic[moved])
    styles = [_style(tissue, scar, tissue in edited) for tissue in present]
    series, datasets = writer.series(SEG_OFFSET, "LGE contours"), [each.dataset for each in images]
    return [*images, segmentation(writer, "seg-lge", series, datasets, numbered[labels], styles, scar.bundle)]


def _style(tissue: Tissue, scar: Scar, edited: bool) -> SegmentStyle:
    if tissue is Tissue.CAVITY:
        return SegmentStyle("LV cavity", SITES[Structure.LV], COLOURS[Outline.ENDO], edited=edited)
    if tissue is Tissue.HEALTHY:
        return SegmentStyle("LV wall", MYOCARDIUM, COLOURS[Outline.EPI], edited=edited)
    outline = Outline[tissue.name]
    kind = LATE_ENHANCEMENT if tissue is Tissue.SCAR else ours("NO-REFLOW", "No-reflow")
    return SegmentStyle(name_of(outline, scar), kind, COLOURS[outline], ALTERED_STRUCTURE, edited)


def _groups(report: WithScar, scar: Scar, writer: Writer) -> Iterator[Group]:
    """Reporting systems import items without headings, so a candidate has codes of its own, and is never nought."""
    values = report.measurements
    method = modifier(METHOD, ours(f"BY-{scar.method.upper()}", f"By {scar.method.words}"))

    def numbers(keys: dict[str, Code | None]) -> Iterator[hd.sr.Measurement]:
        for key, site in keys.items():
            if key in values and (values[key] or not scar.candidate):
                definition = CATALOGUE[key]
                name = concept(definition)
                if scar.candidate and key != WALL_MASS:
                    name = ours(f"P-{name.value}", f"Candidate: {definition.name}")
                how = [] if scar.confirmed is Verdict.NONE else [method]
                yield number(
                    writer, name, definition, values[key], [*how, *([hd.sr.FindingSite(site)] if site else [])]
                )

    verdict = []
    if scar.confirmed and not scar.candidate:
        words = "None" if scar.confirmed is Verdict.NONE else f"{scar.confirmed.words.capitalize()} pattern"
        verdict = [hd.sr.CodeContentItem(LATE_ENHANCEMENT, ours(scar.confirmed.name, words), CONTAINS)]
    title = "Late enhancement, candidate" if scar.candidate else "Late enhancement"
    if (totals := list(numbers(dict.fromkeys(TOTALS)))) or verdict:
        yield group(title, totals, verdict, MYOCARDIUM)
    keys = {each[number]: SEGMENT_CODES[number - 1] for number in scar.enhancing for each in (EXTENTS, TRANSMURALITIES)}
    scores = [] if scar.candidate else list(_scores(scar))
    if (by_segment := list(numbers({**keys}))) or scores:
        yield group(f"{title}, by segment", by_segment, scores, MYOCARDIUM)


def _scores(scar: Scar) -> Iterator[hd.sr.CodeContentItem]:
    for segment, score in scar.segments.items():
        item = hd.sr.CodeContentItem(SCORE, ours(f"DEPTH-{score}", score.words), CONTAINS)
        by = modifier(SCORED_BY, READER if segment in scar.scored else NODE)
        item.ContentSequence = hd.sr.ContentSequence([hd.sr.FindingSite(SEGMENT_CODES[segment - 1]), by])
        yield item
