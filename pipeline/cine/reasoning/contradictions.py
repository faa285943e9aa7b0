"""Finds the numbers in a reader's own words that name a measurement, and are not its value."""

import re
from collections.abc import Iterator, Mapping

from pipeline.catalogue import Measurement
from pipeline.cine.reasoning.audit_numbers import NAMES, UNITS, any_of, side_before
from pipeline.cine.result import CineReport

SHORTHAND = {
    **{f"{side} {name}": f"{side}_{name}_ml" for side in ("lv", "rv") for name in ("edv", "esv", "sv")},
    **{
        f"{side}{gap}{name}i": f"{side}_{name}_ml_m2"
        for side in ("lv", "rv")
        for name in ("edv", "esv")
        for gap in ("", " ")
    },
    **{f"{side} ef": f"{side}_ef_pct" for side in ("lv", "rv")},
    "lvmi": "lv_mass_g_m2",
    "lavi": "la_volume_ml_m2",
    "circumferential strain": "lv_gcs_pct",
    "radial strain": "lv_grs_pct",
    "longitudinal strain": "lv_gls_pct",
}
NUMBER = r"\d+(?:[.,]\d+)?"
# Between a name and its number may come a few words, such as "is mildly reduced at" or "has fallen from 60% to".
QUOTE = (
    r"\b(?P<name>{names})(?![^\W\d])(?P<gap>(?:(?!\b(?:{names})\b)[^\d.;\n]){{0,40}}?)"
    rf"(?:from -?{NUMBER} ?\S*? to )?-?(?P<low>{NUMBER})(?: ?%? ?(?:-|to) ?-?(?P<high>{NUMBER}))?"
    r" ?(?P<unit>(?:{units})(?![\w/]))?(?P<after>[^.;,\n]{{0,30}})"
)
OF_ANOTHER_TIME = re.compile(r"\b(previous\w*|prior|earlier|last|echo\w*|(19|20)\d\d|if|unless|target|by$|from$)", re.I)
OF_ANOTHER_THING = re.compile(r"^ ?(day|week|month|year|segment|slice|point|ch\b|chamber|-chamber)", re.I)
UNDER, OVER = (
    re.compile(rf"({words})\W*$", re.I) for words in ("<|≤|under|below|less than", ">|≥|over|above|more than")
)
ROUGHLY = re.compile(r"~|≈|about|around|approx|roughly", re.I)
# Of the value, for a number that is given as rough.
ROUGH_SHARE = 0.1


def contradictions(typed: str, result: CineReport, catalogue: Mapping[str, Measurement]) -> Iterator[str]:
    own = {
        name.casefold().replace("-", " "): key for key, each in catalogue.items() for name in (each.name, each.short)
    }
    names = NAMES | SHORTHAND | own
    quotes = re.compile(QUOTE.format(names=any_of(list(names)), units=any_of(list(UNITS))), re.I)
    text = re.sub("[\u2010-\u2015\u2212]", "-", typed).replace("\u00a0", " ")
    for sentence in re.split(r"(?<=[.;!?])\s+|\n", text):
        start = 0
        while quote := quotes.search(sentence, start):
            before, start = sentence[: quote.start()], quote.start("after")
            key = names[quote["name"].casefold().replace("-", " ")].format(side_before(before) or "lv")
            if not (OF_ANOTHER_TIME.search(before[-30:]) or _is_aside(quote)):
                yield from _checked(quote, key, result, catalogue)


def _is_aside(quote: re.Match[str]) -> bool:
    after = re.split(r"\b(?:and|but|from|than|versus|vs|compared)\b|\(", quote["after"])[0]
    is_elsewhere = OF_ANOTHER_TIME.search(quote["gap"].strip()) or OF_ANOTHER_TIME.search(after)
    return bool(is_elsewhere or (not quote["unit"] and OF_ANOTHER_THING.search(after)))


def _checked(quote: re.Match[str], key: str, result: CineReport, catalogue: Mapping[str, Measurement]) -> Iterator[str]:
    """A number without a unit may be the value or its indexed twin."""
    unit = UNITS[quote["unit"].casefold()] if quote["unit"] else None
    twins = [each for each in (key, f"{key}_m2") if each in result.measurements]
    twins = [each for each in twins if unit in (None, catalogue[each].unit)]
    earlier = result.comparison.earlier if result.comparison and re.search(r"\bwas\b", quote["gap"]) else {}
    values = [result.measurements[each] for each in twins] + [earlier[each] for each in twins if each in earlier]
    if twins and not any(_fits(quote, value) for value in values):
        definition, said = catalogue[twins[0]], quote.string[quote.start() : quote.start("after")].strip()
        yield f"You wrote “{said}”, and {definition.short} is {definition.text(result.measurements[twins[0]])}."


def _fits(quote: re.Match[str], value: float) -> bool:
    """Strain is often quoted without its sign, and a dash may be only a dash."""
    ends = [each.replace(",", ".") for each in (quote["low"], quote["high"] or quote["low"])]
    low, high = sorted(map(float, ends))
    value, slack = abs(value), 0.5 * 10.0 ** -len(ends[0].partition(".")[2]) + 1e-9
    if ROUGHLY.search(quote["gap"]):
        slack += ROUGH_SHARE * value
    if UNDER.search(quote["gap"]):
        return value <= high
    if OVER.search(quote["gap"]):
        return value >= low
    return low - slack <= value <= high + slack
