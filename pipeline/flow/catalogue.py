"""The flow's measurements. Each has a code of its own, since a message has no place to say which vessel it is of."""

from pipeline.catalogue import PRIVATE_SCHEME, Concept, LeastChange, Measurement, Unit
from pipeline.flow.vessels import WORDS, Name

# By the field of a vessel that holds it: its name, unit, digits, formula and the end of its code.
OF_A_VESSEL = {
    "forward_ml": ("forward volume", Unit.ML, 1, "Sum over the frames whose flow runs as in systole", "FWD"),
    "backward_ml": ("backward volume", Unit.ML, 1, "Sum over the other frames", "BACK"),
    "net_ml": ("net volume", Unit.ML, 1, "Forward − backward volume", "NET"),
    "regurgitant_pct": ("regurgitant fraction", Unit.PERCENT, 1, "Backward / forward volume", "RF"),
    "peak_cm_s": ("peak velocity", Unit.CM_PER_S, 0, "Greatest median of a pixel and its four neighbours", "PEAK"),
    "output_l_min": ("output", Unit.L_PER_MIN, 2, "Net volume × the flow's own heart rate", "OUT"),
}
ADJECTIVES = {Name.AORTA: "Aortic", Name.PULMONARY: "Pulmonary", Name.DESCENDING: "Descending aortic"}
INITIALS = {Name.AORTA: "AO", Name.PULMONARY: "PA", Name.DESCENDING: "DAO"}
# By valve: the ventricle that it feeds, and the artery that leaves that.
VALVES = {"mitral": ("lv", Name.AORTA), "tricuspid": ("rv", Name.PULMONARY)}
QP_QS = "qp_qs"


def of_vessel(name: Name | None, field: str) -> Measurement:
    words, unit, digits, formula, code = OF_A_VESSEL[field]
    if name is None:
        return Measurement(
            field, words.capitalize(), words, unit, digits, formula, Concept(PRIVATE_SCHEME, f"FLOW-{code}")
        )
    # The descending aorta has no valve, and sends blood back to the coronary and the neck arteries.
    words = "backward fraction" if (name, field) == (Name.DESCENDING, "regurgitant_pct") else words
    title, concept = f"{ADJECTIVES[name]} {words}", Concept(PRIVATE_SCHEME, f"{INITIALS[name]}-{code}")
    return Measurement(f"{name}_{field}", title, title, unit, digits, formula, concept)


def _of_valve(valve: str) -> list[Measurement]:
    side, artery = VALVES[valve]
    stroke, start = f"{side.upper()}SV", f"{valve.capitalize()} regurgitant"
    formulas = {
        ("ml", "volume", Unit.ML): f"{stroke} − the forward volume of the {WORDS[artery]}, and at least 0",
        ("pct", "fraction", Unit.PERCENT): f"Regurgitant volume / {stroke}",
    }
    return [
        Measurement(
            f"{valve}_regurgitant_{end}",
            name=f"{start} {words}",
            short=f"{start} {words}",
            unit=unit,
            digits=1,
            formula=formula,
            code=Concept(PRIVATE_SCHEME, f"{valve[0]}V-R{words[0]}".upper()),
        )
        for (end, words, unit), formula in formulas.items()
    ]


CATALOGUE = {
    each.key: each
    for each in (
        *(of_vessel(name, field) for name in Name for field in OF_A_VESSEL),
        Measurement(QP_QS, "Qp:Qs", "Qp:Qs", Unit.RATIO, 2, "Pulmonary / aortic net volume", Concept("LN", "29462-9")),
        *(each for valve in VALVES for each in _of_valve(valve)),
    )
}


def followed(fraction_points: float, ratio: float, peak_pct: float) -> dict[str, LeastChange]:
    """A volume for each beat follows the heart rate, so only ratios and peaks are set beside an earlier study's."""
    arteries = (Name.AORTA, Name.PULMONARY)
    return {
        **{f"{each}_regurgitant_pct": LeastChange(fraction_points) for each in (*arteries, *VALVES)},
        **{f"{each}_peak_cm_s": LeastChange(peak_pct, relative=True) for each in arteries},
        QP_QS: LeastChange(ratio),
    }
