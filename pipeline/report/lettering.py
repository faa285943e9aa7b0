"""How a text is spelt on a page. A name or a conclusion may be in any script."""

import re
import unicodedata
from collections.abc import Callable, Iterator

from anyascii import anyascii

NUMBER_BEFORE_UNIT = re.compile(r"(?<=\d) (?=(mL|mm|cm|g|kg)\b)")
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
# What is left of bytes that were not text.
HALF_A_LETTER = re.compile(r"[\ud800-\udfff]")
NO_BREAK = "\xa0"


def tidy(text: str) -> str:
    """One paragraph, in which a number stays on a line with its unit."""
    text = HALF_A_LETTER.sub(lambda half: _in_latin(half[0]), CONTROL.sub(" ", text))
    return NUMBER_BEFORE_UNIT.sub(NO_BREAK, text)


def legible(text: str, prints: Callable[[str], bool]) -> str:
    """What no font has is spelt in Latin letters, or else by its number."""
    if text.isascii() or prints(text):
        return text
    mixed = "".join(each if each.isascii() or prints(each) else _in_latin(each) for each in _letters(text))
    # Letters that join must all come from one font.
    return mixed if prints(mixed) else _in_latin(text)


def _letters(text: str) -> Iterator[str]:
    """Each with its marks."""
    starts = [place for place, code in enumerate(text) if not (place and unicodedata.category(code).startswith("M"))]
    return (text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True))


def _in_latin(text: str) -> str:
    def spelt(code: str) -> str:
        is_no_letter = unicodedata.category(code) in ("Cf", "Mn")
        return anyascii(code) or ("" if is_no_letter else f"[U+{ord(code):04X}]")

    return "".join(map(spelt, text))
