"""Header values as scanners write them. One that is absent, empty or malformed reads as None."""

import math
import re
from collections.abc import Sequence
from datetime import date
from functools import cache, lru_cache
from typing import Any

from pydicom import Dataset
from pydicom.datadict import dictionary_description, dictionary_VR
from pydicom.dataelem import DataElement, RawDataElement
from pydicom.errors import BytesLengthException
from pydicom.tag import BaseTag, Tag
from pydicom.valuerep import AMBIGUOUS_VR, CUSTOMIZABLE_CHARSET_VR

ESCAPE, LONGEST_REMEMBERED = b"\x1b", 256
MALFORMED = (ValueError, TypeError, OverflowError, NotImplementedError, BytesLengthException)


def value(dataset: Dataset, keyword: str) -> Any:
    try:
        return dataset.get(keyword)
    except MALFORMED:
        return None


def texts(dataset: Dataset, keyword: str) -> list[str]:
    # Most of what is asked for is absent, and the keys are the quickest to say so.
    if (tag := _tag(keyword)) not in dataset.keys():  # noqa: SIM118
        return []
    element = dataset.get_item(tag)
    # A study's headers repeat one another, and decoding a value takes ten times as long as looking it up.
    if isinstance(element, RawDataElement) and _stands_alone(keyword, element.value or b""):
        return list(_decoded(keyword, element.VR, element.value or b"", element.is_little_endian))
    return parts(value(dataset, keyword))


@cache
def _tag(keyword: str) -> BaseTag:
    return Tag(keyword)


def _stands_alone(keyword: str, encoded: bytes) -> bool:
    """Whether it means the same in any header, whatever that says of its character set and its pixels' sign."""
    kind = _kind(keyword)
    is_plain = kind not in CUSTOMIZABLE_CHARSET_VR or (encoded.isascii() and ESCAPE not in encoded)
    return is_plain and kind not in AMBIGUOUS_VR and len(encoded) <= LONGEST_REMEMBERED


_kind = cache(dictionary_VR)


@lru_cache(maxsize=1024)
def _decoded(keyword: str, vr: str | None, encoded: bytes, little: bool) -> tuple[str, ...]:
    element = RawDataElement(_tag(keyword), vr, len(encoded), encoded, 0, vr is None, little)
    return tuple(parts(value(Dataset({element.tag: element}), keyword)))


def parts(found: Any) -> list[str]:
    several = isinstance(found, Sequence) and not isinstance(found, str | bytes)
    return [str(part).strip() for part in (found if several else [found]) if part is not None]


def text(dataset: Dataset, keyword: str) -> str:
    return "\\".join(texts(dataset, keyword))


def numbers(dataset: Dataset, keyword: str, count: int) -> tuple[float, ...] | None:
    found = finite(written := texts(dataset, keyword))
    return found if len(found) == len(written) == count else None


def finite(written: Sequence[str]) -> tuple[float, ...]:
    """Empty unless each is a number."""
    try:
        found = tuple(map(float, written))
    except ValueError:
        return ()
    return found if all(map(math.isfinite, found)) else ()


def number(dataset: Dataset, keyword: str) -> float | None:
    found = numbers(dataset, keyword, 1)
    return found[0] if found else None


def first_number(dataset: Dataset, *keywords: str) -> float | None:
    return next((found for keyword in keywords if (found := number(dataset, keyword)) is not None), None)


def integer(dataset: Dataset, keyword: str) -> int | None:
    found = number(dataset, keyword)
    return None if found is None else int(found)


def has_decimal_comma(dataset: Dataset, keyword: str) -> bool:
    """Software that follows its computer's language writes 1,5, which PS3.5 6.2 does not allow."""
    return any(re.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?", part) for part in texts(dataset, keyword))


def why_unread(dataset: Dataset, keyword: str) -> str | None:
    """Why a value that is there could not be used."""
    name = dictionary_description(keyword).lower().removesuffix(" (patient)")
    if has_decimal_comma(dataset, keyword):
        return f"its {name} is written with a decimal comma, and DICOM needs a point"
    return f"its {name} is malformed" if text(dataset, keyword) else None


def parse_date(written: str) -> date | None:
    digits = written.replace(".", "").replace("-", "")
    try:
        return date.fromisoformat(digits) if len(digits) == 8 else None
    except ValueError:
        return None


def parse_time(written: str) -> float | None:
    """Seconds since midnight."""
    match = re.fullmatch(r"([01]\d|2[0-3])(?:([0-5]\d)(?:([0-5]\d(?:\.\d{1,6})?))?)?", written.replace(":", ""))
    return (
        sum(float(part or 0) * scale for part, scale in zip(match.groups(), (3600, 60, 1), strict=True))
        if match
        else None
    )


def is_valid_uid(uid: str) -> bool:
    return len(uid) <= 64 and re.fullmatch(r"[012](\.(0|[1-9]\d*))+", uid) is not None


def elements_in(dataset: Dataset) -> list[DataElement]:
    """At every depth and in no order, which for an SR takes a third of the time of pydicom's `iterall`."""
    found, items = [], [dataset]
    while items:
        item = items.pop()
        for each in list(item.values()):
            found.append(element := each if isinstance(each, DataElement) else item[each.tag])
            if element.VR == "SQ":
                items += element.value
    return found
