"""Reads a study's late enhancement, and has the network draw on its stack."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from pydicom import uid

from dicom_io import values
from dicom_io.pixel_history import PixelHistory
from dicom_io.study.inventory import Inventory
from dicom_io.study.late_enhancement import SHORT_AXIS_DEGREES, LateEnhancement, LateImages, find_late_enhancement
from dicom_io.write.cine.stored import SourceImage
from dicom_io.write.derived_stack import ALLOWED
from dicom_io.write.scar.stored import SOURCE_FILE, STACK_FILE, LateSeries, ScarSource
from node.exams.function.files import FUNCTION
from node.exams.function.findings import corrected_contours
from node.exams.function.stack import DrawnStack
from node.exams.part import Examination
from pipeline.errors import Rejection
from pipeline.formats.pixels import load_pixels, save_pixels
from pipeline.imaging.arrays import Labels
from pipeline.imaging.series import ImageSeries
from pipeline.scar.beside_cine import BesideCine, beside_cine
from pipeline.scar.finder import ScarFinder, without_empty_ends
from pipeline.scar.masks import Slice
from pipeline.scar.stored import MaskedStack


@dataclass(frozen=True, eq=False)
class DrawnScar:
    source: ScarSource
    # All that are shown, by their digests.
    series: dict[str, ImageSeries]
    # The network's. None without a stack.
    labels: Labels | None = None
    # The last answer, under the digests of the cine and its contours, which few edits change.
    _beside: dict[tuple[str, str], BesideCine | None] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        """What a reader's work is bound to."""
        return next(iter(self.series), "")

    @property
    def stack(self) -> ImageSeries | None:
        return self.series[self.source.stack.digest] if self.source.stack else None

    @cached_property
    def slices(self) -> list[Slice]:
        if self.stack is None or self.labels is None:
            return []
        return [
            Slice(*each, self.stack.geometry.pixel_mm) for each in zip(self.stack.pixels[0], self.labels, strict=True)
        ]

    def beside(self, examination: Examination) -> BesideCine | None:
        if self.stack is None or (cine := cine_for(self.stack, self.source.frame_of_reference, examination)) is None:
            return None
        segmented = corrected_contours(cine, examination)
        key, known = (cine.cine.digest, segmented.contours.digest()), dict(self._beside)
        if key not in known:
            known = {key: beside_cine(self.stack, cine.cine.series, segmented)}
            self._beside.clear()
            self._beside.update(known)
        return known[key]

    def save(self, labels: Labels | None, folder: Path, previous: Path | None) -> None:
        (folder / SOURCE_FILE).write_text(self.source.model_dump_json(), encoding="utf-8")
        for digest, series in self.series.items():
            if series is not self.stack:
                save_pixels(series.pixels, _pixels_in(folder, digest), previous and _pixels_in(previous, digest))
            elif self.labels is not None and labels is not None:
                MaskedStack(series.pixels[0], self.labels, labels).save(folder / STACK_FILE)


def load_drawing(folder: Path) -> DrawnScar | None:
    if (source := ScarSource.read(folder)) is None:
        return None
    stack, series = MaskedStack.load(folder / STACK_FILE) if source.stack else None, {}
    for each in source.shown:
        pixels = stack.images[None] if stack and each is source.stack else load_pixels(_pixels_in(folder, each.digest))
        series[each.digest] = ImageSeries(pixels, each.geometry, each.times)
    return DrawnScar(source, series, stack.automatic if stack else None)


def cine_for(late: ImageSeries, frame_of_reference: str, examination: Examination) -> DrawnStack | None:
    """The exam's stack, if its places are those of these images."""
    cine = examination.drawings.get(FUNCTION)
    if not isinstance(cine, DrawnStack) or (cine.cine.source.frame_of_reference or "") != frame_of_reference:
        return None
    ours, theirs = _normal(late), _normal(cine.cine.series)
    if ours is None or theirs is None or abs(ours @ theirs) < np.cos(np.radians(SHORT_AXIS_DEGREES)):
        return None
    return cine


def draw_scar(
    inventory: Inventory, examination: Examination, kept: DrawnScar | None, finder: Callable[[], ScarFinder | None]
) -> DrawnScar | None:
    """`kept` is what was drawn before. Its masks stay while the stack does, whatever bundle there is now."""
    cine = examination.drawings.get(FUNCTION)
    found = find_late_enhancement(inventory, _normal(cine.cine.series) if isinstance(cine, DrawnStack) else None)
    if not (found.shown or found.left_out):
        return None
    source, series = _read(found, inventory)
    drawing = DrawnScar(source, series)
    if (stack := drawing.stack) is None:
        return drawing
    if kept and kept.stack and kept.digest == drawing.digest:
        source.bundle = kept.source.bundle
        return DrawnScar(source, series, kept.labels)
    if (network := finder()) is None:
        return DrawnScar(source, series, np.zeros(stack.pixels.shape[1:], np.uint8))
    source.bundle = network.manifest.identity
    return DrawnScar(source, series, _labels(network, stack, drawing.beside(examination)))


def _labels(network: ScarFinder, stack: ImageSeries, cine: BesideCine | None) -> Labels:
    images, pixel_mm = stack.pixels[0], stack.geometry.pixel_mm
    labels = network.draw(images, pixel_mm, cine.centres if cine else network.locate(images, pixel_mm))
    # The network has seen no late enhancement of an atrium, and may take one for a ventricle that is all scar.
    labels[cine.above_base if cine else []] = 0
    return without_empty_ends(images, labels)


def _read(found: LateEnhancement, inventory: Inventory) -> tuple[ScarSource, dict[str, ImageSeries]]:
    source = ScarSource(uses={key: (False, f"Left out: {why}.") for key, why in found.left_out.items()})
    files = {file.sop_uid: file for each in inventory.series.values() for file in each.files}
    series: dict[str, ImageSeries] = {}
    for each in found.shown:
        own = [files[frame.sop_uid] for frame in each.frames]
        header, number = inventory.header_for(own, "the late enhancement"), each.frames[0].series_number
        try:
            loaded = each.load()
        except Rejection as fault:
            source.faults.append(f"The late enhancement in series {number} cannot be read. {fault}")
            source.uses |= {file.series_uid: (False, "Left out: its pixels cannot be read.") for file in own}
            continue
        about = LateSeries(
            digest=loaded.digest(), geometry=loaded.geometry, times=loaded.times, is_psir=each.is_psir, number=number
        )
        # A scanner's copy of a series has the same pixels.
        if series.setdefault(about.digest, loaded) is not loaded:
            continue
        use = False, "It is late enhancement, which is shown and not measured."
        if each in (found.stack, found.magnitude) and source.stack is None:
            use, source.stack, source.images = (
                (True, "It is the late-enhancement stack."),
                about,
                list(_described(each)),
            )
            source.frame_of_reference = values.text(header, "FrameOfReferenceUID")
            source.acquisition = {keyword: values.texts(header, keyword) for keyword in ALLOWED}
        elif each is found.magnitude:
            use, source.magnitude = (False, "It is shown beside the late enhancement's PSIR images."), about
        else:
            source.views.append(about)
        source.uses = dict.fromkeys((file.series_uid for file in own), use) | source.uses
        source.history = PixelHistory.worst([source.history, *(file.history for file in own)])
    return source, series


def _described(images: LateImages) -> Iterator[SourceImage]:
    for frame in images.frames:
        number = None if frame.sop_class == uid.MRImageStorage else frame.index + 1
        yield SourceImage(sop_class=frame.sop_class, sop_uid=frame.sop_uid, frame=number, trigger_ms=frame.trigger_ms)


def _normal(series: ImageSeries) -> np.ndarray | None:
    placement = series.geometry.placement
    return np.cross(*placement.array_axes) if placement else None


def _pixels_in(folder: Path, digest: str) -> Path:
    return folder / f"scar_{digest[:16]}.packed"
