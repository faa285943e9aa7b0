"""The pages as pictures for a screen. PDFium paints Typst's PDF in a quarter of the time that Typst's PNG takes."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pypdfium2

from pipeline.report.blocks import Page, Pixels
from pipeline.report.edition import Edition
from pipeline.report.typesetting import typeset

# The template leaves this much for the foot of a sheet.
FOOT_HEIGHT = 72
BLACK = (0, 0, 0, 255)
# PDFium must never be called from two threads at once.
_ONE_AT_A_TIME = threading.Lock()


class Sheet(NamedTuple):
    name: str
    page: Page
    continues: bool


class Screen(NamedTuple):
    name: str
    page: Page
    pixels: Pixels


def as_screens(pages: Sequence[Page], edition: Edition) -> list[Screen]:
    pictures: list[Pixels] = []

    def stand_in(pixels: Pixels) -> Pixels:
        """Its width says which picture it stands for. A PDF would compress the real one, only to be unpacked."""
        pictures.append(pixels)
        return np.zeros((1, len(pictures)), np.uint8)

    pdf, screens = typeset(pages, edition, None, stand_in), []
    with _ONE_AT_A_TIME, pypdfium2.PdfDocument(pdf) as document:
        for (name, page, continues), sheet in zip(sheets_of(document, pages), document, strict=True):
            for image in sheet.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]):
                _put_in(image, pictures[image.get_px_size()[0] - 1])
            bitmap = sheet.render(fill_color=BLACK, rev_byteorder=True)
            pixels = bitmap.to_numpy()
            screens.append(Screen(name, page, _shortened(pixels) if continues else pixels))
            bitmap.close()
    return screens


def _put_in(image: pypdfium2.PdfImage, pixels: Pixels) -> None:
    is_grey = pixels.ndim == 2
    kind = pypdfium2.raw.FPDFBitmap_Gray if is_grey else pypdfium2.raw.FPDFBitmap_BGR
    bitmap = pypdfium2.PdfBitmap.new_native(pixels.shape[1], pixels.shape[0], kind)
    bitmap.to_numpy()[:] = pixels if is_grey else pixels[..., ::-1]
    image.set_bitmap(bitmap)
    bitmap.close()


def sheets_of(document: pypdfium2.PdfDocument, pages: Sequence[Page]) -> Iterator[Sheet]:
    """The second sheet of a name is NAME-2, and so on."""
    starts = [bookmark.get_dest().get_index() for bookmark in document.get_toc()]
    named: Counter[str] = Counter()
    for page, start, end in zip(pages, starts, [*starts[1:], len(document)], strict=True):
        for index in range(start, end):
            named[page.name] += 1
            yield Sheet(page.name if named[page.name] == 1 else f"{page.name}-{named[page.name]}", page, index > start)


def _shortened(pixels: Pixels) -> Pixels:
    """Without the black between the content and the foot."""
    body, foot = pixels[:-FOOT_HEIGHT], pixels[-FOOT_HEIGHT:]
    last = np.flatnonzero(body.max(axis=(1, 2)))[-1]
    return np.vstack([body[: last + 8], foot])
