"""The measurements of the maps."""

from collections.abc import Iterator

from pipeline.catalogue import PRIVATE_SCHEME, Concept, Measurement, Unit
from pipeline.maps.summary import Kind

ECV, HAEMATOCRIT, IRON, LIVER_T2_STAR = "ecv_pct", "haematocrit_pct", "iron_mg_g", "liver_t2_star_ms"
BLOOD_KEYS = {Kind.NATIVE_T1: "native_blood_t1_ms", Kind.POST_T1: "post_blood_t1_ms"}
CODES = {
    Kind.NATIVE_T1: Concept("DCM", "113063"),
    Kind.POST_T1: Concept(PRIVATE_SCHEME, "POST-T1"),
    Kind.T2: Concept("DCM", "113065"),
    Kind.T2_STAR: Concept("DCM", "113064"),
}


def keys_of(kind: Kind) -> tuple[str, str, str]:
    """Of the septum's value, its spread and its count of pixels."""
    return f"{kind}_ms", f"{kind}_sd_ms", f"{kind}_pixels"


def capital(words: str) -> str:
    return words[:1].upper() + words[1:]


def _ours(code: str) -> Concept:
    return Concept(PRIVATE_SCHEME, code)


def _of_the_septum(kind: Kind) -> Iterator[Measurement]:
    (value, spread, pixels), digits = keys_of(kind), kind.quantity.digits
    name, code = capital(kind.words), kind.upper().replace("_", "-")
    formula = f"The {'median' if kind is Kind.T2_STAR else 'mean'} of the map in the septum's region"
    yield Measurement(value, f"{name} of the septum", name, Unit.MS, digits, formula, CODES[kind])
    formula = "The standard deviation of that region's pixels"
    yield Measurement(spread, f"{name}, spread", f"{name} SD", Unit.MS, digits, formula, _ours(f"{code}-SD"))
    yield Measurement(pixels, f"{name}, pixels", f"{name} pixels", Unit.RATIO, 0, "Their number", _ours(f"{code}-N"))
    if blood := BLOOD_KEYS.get(kind):
        formula = "The mean of the same map in the blood pool"
        yield Measurement(blood, f"{name} of blood", f"{name}, blood", Unit.MS, 0, formula, _ours(f"{code}-BLD"))


_OTHERS = (
    Measurement(
        ECV,
        "Extracellular volume of the septum",
        "ECV",
        Unit.PERCENT,
        1,
        "(1 − haematocrit) × the change in the septum's 1/T1 with contrast, over the change in the blood's",
        _ours("ECV"),
    ),
    Measurement(HAEMATOCRIT, "Haematocrit", "Haematocrit", Unit.PERCENT, 1, "As entered", Concept("LN", "20570-8")),
    Measurement(IRON, "Myocardial iron, by dry weight", "Iron", Unit.MG_PER_G, 2, "45 × T2*^−1.22", _ours("IRON")),
    Measurement(
        LIVER_T2_STAR, "T2* of the liver", "Liver T2*", Unit.MS, 1, "The median in its region", _ours("LIVER-T2-STAR")
    ),
)
CATALOGUE = {each.key: each for each in (*(each for kind in Kind for each in _of_the_septum(kind)), *_OTHERS)}
