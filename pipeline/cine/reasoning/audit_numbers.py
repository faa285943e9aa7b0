"""Each number in a narrative must be the value of the measurement named before it."""

import re
from collections.abc import Iterator

from pipeline.catalogue import Unit
from pipeline.cine.measurement.catalogue import CATALOGUE, INDEXED
from pipeline.cine.result import CineReport

SENTENCE_END = re.compile(r"(?<=[.!?])[”\"]?\s+")
SIDE = re.compile(r"\b(?:(?P<lv>LV\w*|left[- ]ventric\w+)|(?P<rv>RV\w*|right[- ]ventric\w+))", re.I)
# Names that take their ventricle from the text before them.
SIDELESS = {
    "{}_edv_ml": ("end diastolic volume", "edv"),
    "{}_esv_ml": ("end systolic volume", "esv"),
    "{}_sv_ml": ("stroke volume", "sv"),
    "{}_ef_pct": ("ejection fraction", "ef"),
    "{}_co_l_min": ("cardiac output",),
}
OTHER_NAMES = {
    "lv_mass_g": ("mass", "myocardial mass"),
    "myocardium_ed_ml": ("myocardial volume",),
    "wall_max_mm": ("wall thickness", "maximum wall thickness"),
    "thickening_pct": ("systolic thickening", "wall thickening", "myocardial thickening"),
    "lv_sphericity_ratio": ("sphericity",),
    "lv_mass_to_volume_g_ml": ("mass to volume ratio",),
    "rv_to_lv_ed_ratio": ("rv/lv ratio", "rv/lv volume ratio", "rv to lv ratio"),
    "ef_difference_pct": ("ef difference",),
}
NAMES = {name: key for key, names in (SIDELESS | OTHER_NAMES).items() for name in names} | {
    name.casefold().replace("-", " "): key for key, entry in CATALOGUE.items() for name in (entry.name, entry.short)
}
UNITS = {spelling.casefold(): unit for unit in Unit for spelling in (unit.symbol, unit.ucum) if unit is not Unit.RATIO}
UNITS |= {"percent": Unit.PERCENT, "grams": Unit.G}


def any_of(spellings: list[str]) -> str:
    return "|".join(re.escape(text).replace(r"\ ", "[- ]") for text in sorted(spellings, key=len, reverse=True))


TOKEN = re.compile(
    rf"\b(?P<name>{any_of(list(NAMES))})\b"
    rf"|(?P<number>(?:(?<!\w)-)?\d+(?:[.,]\d+)*) ?(?P<unit>(?:{any_of(list(UNITS))})(?![\w/]))?",
    re.I,
)
SPELLED_OUT = re.compile(
    r"\b(\w+teen|(twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|half|third|quarter|twice|double"
    r"|(one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve) ?(%|percent|mm|millimet\w+|ml|times))\b",
    re.I,
)
BOUND = re.compile(r"(\b(above|below|over|under|than|exceed\w*|least|most|not)|[≥≤~±])\s*$", re.I)


def side_before(text: str) -> str | None:
    mentions = list(SIDE.finditer(text))
    return mentions[-1].lastgroup if mentions else None


def key_for(name: str, text_before: str) -> str:
    return NAMES[name.casefold().replace("-", " ")].format(side_before(text_before))


def check_numbers(text: str, result: CineReport) -> Iterator[str]:
    if spelled := SPELLED_OUT.search(text):
        yield f"It gives a quantity in words: {spelled[0]!r}."
    subject, subject_end = None, 0
    for token in TOKEN.finditer(text):
        if token["name"]:
            subject, subject_end = key_for(token["name"], text[: token.start()]), token.end()
            continue
        quoted = token[0].strip()
        unit = UNITS[token["unit"].casefold()] if token["unit"] else Unit.RATIO
        # "LVEDV 150 mL or 80 mL/m²" quotes a measurement and then its indexed twin.
        twins = (subject, INDEXED.get(subject or ""))
        key = next((key for key in twins if key in result.measurements and CATALOGUE[key].unit is unit), None)
        if key is None or SENTENCE_END.search(text, subject_end, token.start() + 1):
            yield f"{quoted} belongs to no measurement of this patient."
        elif BOUND.search(text[: token.start()]):
            yield f"{quoted} is given as a bound, not as a value."
        elif not re.fullmatch(r"-?\d+(\.\d+)?", token["number"]) or float(token["number"]) != result.measurements[key]:
            definition, value = CATALOGUE[key], result.measurements[key]
            yield f"It gives {definition.short} as {quoted}, and it is {definition.text(value)}."
