"""Pages become a PDF, through Typst. All that they hold goes in as data, and nothing is written to disk."""

import base64
import json
from collections.abc import Callable, Sequence
from dataclasses import is_dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, cast

import cv2
import numpy as np
import typst
from pydantic_core import to_json

from pipeline.report.blocks import Page, Picture, Pixels
from pipeline.report.edition import Edition, Letterhead
from pipeline.report.lettering import legible, tidy

TEMPLATE = Path(__file__).with_name("report.typ").read_bytes()
# DejaVu Sans has the Latin, Greek, Cyrillic, Armenian, Georgian, Hebrew and Arabic letters.
OUR_FONTS, OUR_FAMILY = Path(__file__).with_name("fonts"), "DejaVu Sans"
TRIAL = b"#text(font: json(bytes(sys.inputs.families)), sys.inputs.words)"
JPEG = (cv2.IMWRITE_JPEG_QUALITY, 95)


class Typecase:
    """The fonts in some folders. A letter comes from the first of the families that has it."""

    def __init__(self, folders: Sequence[Path], families: Sequence[str]) -> None:
        self._fonts = typst.Fonts(include_system_fonts=False, include_embedded_fonts=False, font_paths=list(folders))
        self._families = json.dumps(families)
        self.prints = lru_cache(maxsize=8192)(self._prints)

    def compile(self, source: bytes, inputs: dict[str, str]) -> bytes:
        """PDF/A allows no box in place of a letter, so this fails if one is in no font."""
        compiler = typst.Compiler(source, OUR_FONTS, self._fonts, sys_inputs=inputs | {"families": self._families})
        return cast(bytes, compiler.compile(pdf_standards="a-2b", pdf_tags=False))

    def forget(self) -> None:
        """Typst keeps its work, 60 MB for each report, until it has compiled ten more documents."""
        compiler = typst.Compiler(root=OUR_FONTS, font_paths=self._fonts)
        for _ in range(11):
            compiler.compile(b"", format="svg")

    def _prints(self, words: str) -> bool:
        try:
            self.compile(TRIAL, {"words": words})
        except typst.TypstError:
            return False
        return True


def typeset(
    pages: Sequence[Page],
    edition: Edition,
    letterhead: Letterhead | None = None,
    stand_in: Callable[[Pixels], Pixels] = lambda pixels: pixels,
) -> bytes:
    """A PDF/A with a bookmark for each of `pages`. Without a letterhead it is for a screen: a point is a pixel."""
    pictures: dict[str, str] = {}

    def as_data(value: Any, spell: Callable[[str], str]) -> Any:
        if value is None or isinstance(value, (int, float)):
            return value
        if isinstance(value, str):
            return spell(tidy(value))
        if isinstance(value, np.ndarray):
            return value.tolist()
        if isinstance(value, Picture):
            pictures[name := str(len(pictures))] = _as_svg(stand_in(value.pixels))
            shows = value.shows or (0, 0, *value.pixels.shape[1::-1])
            value = vars(value) | {"kind": "Picture", "pixels": name, "shows": shows}
        elif is_dataclass(value):
            value = vars(value) | {"kind": type(value).__name__}
        if isinstance(value, dict):
            return {key: as_data(each, spell) for key, each in value.items()}
        return [as_data(each, spell) for each in value]

    result = edition.result
    report = {
        "pages": pages,
        "letterhead": letterhead and vars(letterhead) | {"paper": letterhead.paper.value},
        "verdict": edition.verdict,
        "passed": edition.passed,
        "reasons": result.reasons,
        "standing": edition.standing(with_reason=True),
        "standing_above_reasons": edition.standing(with_reason=False),
        "foot": edition.foot,
    }

    def set_in(typecase: Typecase, spell: Callable[[str], str]) -> bytes:
        pictures.clear()
        data = to_json(as_data(report, spell), inf_nan_mode="null").decode()
        return typecase.compile(TEMPLATE, {"report": data, **pictures})

    try:
        return set_in(_our_typecase(), str)
    except typst.TypstError:
        # Only a letter that our own fonts lack makes us look at the machine's.
        typecase = _typecase_with_noto()
        return set_in(typecase, lambda text: legible(text, typecase.prints))
    finally:
        _our_typecase().forget()


@cache
def _our_typecase() -> Typecase:
    return Typecase([OUR_FONTS], [OUR_FAMILY])


@cache
def _typecase_with_noto() -> Typecase:
    """The Noto Sans fonts match one another, and cover every script between them."""
    noto = [font for font in typst.Fonts(include_embedded_fonts=False).fonts() if font.family.startswith("Noto Sans")]
    folders = sorted({Path(font.path).parent for font in noto if font.path})
    # Each of the CJK fonts has all the letters of the others, and takes 20 MB.
    families = {"Noto Sans CJK JP" if "CJK" in font.family else font.family for font in noto}
    return Typecase([OUR_FONTS, *folders], [OUR_FAMILY, *sorted(families)])


def _as_svg(pixels: Pixels) -> str:
    """Typst's inputs are text, and an SVG is the one picture that is. PDF/A allows no request for smoothing."""
    _, encoded = cv2.imencode(".jpeg", pixels if pixels.ndim == 2 else pixels[..., ::-1], JPEG)
    size = 'width="{1}" height="{0}"'.format(*pixels.shape)
    source = f"data:image/jpeg;base64,{base64.b64encode(encoded.data).decode()}"
    image = f'<image {size} image-rendering="optimizeSpeed" href="{source}"/>'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{image}</svg>'
