"""What has changed since the patient's last study, by the site's thresholds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from pipeline.catalogue import LeastChange, Measurement
from pipeline.cine.measurement.catalogue import CATALOGUE
from pipeline.cine.result import CineReport, Comparison
from pipeline.cine.wording import listed, margins_comparison
from pipeline.report.model import Finding, Section

COMPARISON, CHANGE = "comparison", "change"
EJECTION_FRACTIONS = ("lv_ef_pct", "rv_ef_pct")
VOLUMES = ("lv_edv_ml", "lv_esv_ml", "rv_edv_ml", "rv_esv_ml")
MASS, GLS = "lv_mass_g", "lv_gls_pct"
FOLLOWED = ("lv_ef_pct", "lv_edv_ml", "lv_esv_ml", MASS, GLS, "rv_ef_pct", "rv_edv_ml", "rv_esv_ml")


@dataclass(frozen=True)
class Thresholds:
    """The least difference that is a change. Each percentage is of the earlier value."""

    ef_points: float = 10
    volume_pct: float = 15
    mass_pct: float = 15
    gls_pct: float = 15
    # A fall in LVEF that ends under this cannot wait its turn.
    urgent_under_ef_pct: float = 50

    def by_key(self) -> dict[str, float]:
        shares = dict.fromkeys(VOLUMES, self.volume_pct) | {MASS: self.mass_pct, GLS: self.gls_pct}
        return dict.fromkeys(EJECTION_FRACTIONS, self.ef_points) | shares


USUAL = Thresholds()


def followed(result: CineReport) -> dict[str, float]:
    """Nothing if its volumes are incomplete."""
    return {key: result.measurements[key] for key in FOLLOWED if key in result.measurements and result.volumes_complete}


def compared_with(
    result: CineReport, before: CineReport, study_date: date, thresholds: Thresholds = USUAL
) -> CineReport:
    """Leaves the result as it is when the volumes of either study are incomplete."""
    if not ((earlier := followed(before)) and followed(result)):
        return result
    comparison = Comparison(
        study_date=study_date,
        earlier=earlier,
        changes={},
        same_bundle=before.software.bundle == result.software.bundle,
        # Numbers that cannot be right have no margins, and are not judged.
        thresholds=thresholds.by_key() if result.margins else {},
        beyond_margins=[key for key in earlier if _margins_part(result, before, key)] if result.margins else None,
    )
    return _judged(result, comparison)


def with_further_changes(
    result: CineReport, before: CineReport, study_date: date, followed: Sequence[tuple[Measurement, LeastChange]]
) -> CineReport:
    """The numbers of the exam's further parts are compared even where the volumes cannot be."""
    if not followed:
        return result
    alone = Comparison(study_date=study_date, earlier={}, changes={}, same_bundle=True)
    comparison = (result.comparison or alone).model_copy(deep=True)
    comparison.changed = comparison.changed or []
    for definition, least in followed:
        key, limit = definition.key, least.words(definition)
        then, now = before.measurements[key], result.measurements[key]
        comparison.earlier[key], comparison.changes[key] = then, definition.rounded(now - then)
        move = f"from {definition.text(then)} to {definition.text(now)}"
        if least.is_reached(comparison.changes[key], then):
            comparison.changed.append(key)
            words = f"has {'risen' if now > then else 'fallen'} {move}, and a change is at least {limit}"
        else:
            words = f"went {move}, which is short of the {limit} that make a change"
        comparison.further[key] = f"{definition.short} {words}."
    return _judged(result, comparison)


def compared_again(result: CineReport) -> CineReport:
    """For a result that has lost or changed some of its measurements since it was compared."""
    comparison = result.comparison
    return _judged(result, comparison) if comparison and comparison.changed is not None else result


def uncompared(result: CineReport) -> CineReport:
    sections = [section for section in result.sections if section.key != COMPARISON]
    return result.model_copy(update={"comparison": None, "sections": sections})


def _judged(result: CineReport, comparison: Comparison) -> CineReport:
    values = result.measurements
    earlier = {key: value for key, value in comparison.earlier.items() if key in values and key in CATALOGUE}
    # Only its own part can word one of these, so it goes if its number is not what it was.
    further = {
        key: sentence
        for key, sentence in comparison.further.items()
        if key in values and math.isclose(values[key], comparison.earlier[key] + comparison.changes[key], abs_tol=1e-6)
    }
    if not (earlier or further):
        return uncompared(result)
    changes = {key: CATALOGUE[key].rounded(values[key] - value) for key, value in earlier.items()}
    limits = {key: comparison.thresholds[key] for key in earlier if key in comparison.thresholds}
    least = {key: LeastChange(limit, relative=key not in EJECTION_FRACTIONS) for key, limit in limits.items()}
    changed = [key for key in limits if least[key].is_reached(changes[key], earlier[key])]
    beyond = comparison.beyond_margins
    comparison = comparison.model_copy(
        update={
            "earlier": earlier | {key: comparison.earlier[key] for key in further},
            "changes": changes | {key: comparison.changes[key] for key in further},
            "thresholds": limits,
            "changed": changed + [key for key in further if key in (comparison.changed or ())],
            "beyond_margins": beyond and [key for key in beyond if key in earlier],
            "further": further,
        }
    )
    result = result.model_copy(update={"comparison": comparison})
    comment = next((section.comment for section in result.sections if section.key == COMPARISON), "")
    # One finding, so that a reader cannot keep "nothing else has changed" and leave out what has.
    finding = Finding(key=CHANGE, text=" ".join(_sentences(result, comparison)))
    return result.with_section(
        Section(key=COMPARISON, part="function", title="Comparison", findings=[finding], comment=comment)
    )


def _margins_part(result: CineReport, before: CineReport, key: str) -> bool:
    if key not in result.margins:
        return False
    low, high = result.margins[key]
    # A result that was stored without margins is taken to have had margins as wide as today's.
    shift = before.measurements[key] - result.measurements[key]
    earlier_low, earlier_high = before.margins.get(key, (low + shift, high + shift))
    return low > earlier_high or high < earlier_low


def urgent_fall(result: CineReport, thresholds: Thresholds) -> str | None:
    """Such a fall can stop a patient's chemotherapy."""
    comparison, key = result.comparison, "lv_ef_pct"
    if comparison is None or key not in (comparison.changed or ()) or comparison.changes[key] > 0:
        return None
    before, now = (CATALOGUE[key].text(values[key]) for values in (comparison.earlier, result.measurements))
    if result.measurements[key] >= thresholds.urgent_under_ef_pct:
        return None
    return f"LVEF has fallen from {before} to {now} since {comparison.study_date:%d %B %Y}."


def comparison_note(result: CineReport) -> str | None:
    if (comparison := result.comparison) is None or comparison.changed is None:
        return margins_comparison(result)
    return " ".join(_sentences(result, comparison))


def _sentences(result: CineReport, comparison: Comparison) -> list[str]:
    since, further = f"the study of {comparison.study_date:%d %B %Y}", comparison.further
    if comparison.earlier.keys() == further.keys():
        return [f"The comparison is with {since}.", *further.values()]
    return [*_of_the_ventricles(result, comparison, since), *further.values()]


def _of_the_ventricles(result: CineReport, comparison: Comparison, since: str) -> list[str]:
    caveat = [] if comparison.same_bundle else ["That study was measured with another model bundle."]
    if not comparison.thresholds:
        return [
            f"Differences are from {since}. None is judged, since some numbers cannot be right.",
            *caveat,
        ]
    moves = [
        _move(key, comparison.earlier[key], result.measurements[key])
        for key in comparison.changed or ()
        if key in CATALOGUE
    ]
    if not moves:
        which = "in the ventricles " if comparison.further else ""
        return [
            f"No difference {which}from {since} reaches the threshold for a change.",
            _thresholds(comparison),
            *caveat,
        ]
    return [f"Since {since}, {listed(moves)}.", _thresholds(comparison), *caveat]


def _move(key: str, before: float, now: float) -> str:
    # Strain is negative, so that a rise in it would read as the opposite of what it is.
    up, down = ("weakened", "strengthened") if key == GLS else ("risen", "fallen")
    definition = CATALOGUE[key]
    since, until = definition.whole(before), definition.whole(now)
    return f"{definition.short} has {up if now > before else down} from {since} to {until}"


def _thresholds(comparison: Comparison) -> str:
    limits = comparison.thresholds
    points = [f"{limits[key]:g} points of EF" for key in EJECTION_FRACTIONS if key in limits][:1]
    by_share: dict[float, list[str]] = {}
    for keys, name in ((VOLUMES, "a volume"), ((MASS,), "the mass"), ((GLS,), "GLS")):
        for key in [key for key in keys if key in limits][:1]:
            by_share.setdefault(limits[key], []).append(name)
    shares = [f"{share:g}% of {listed(names).replace(' and ', ' or ')}" for share, names in by_share.items()]
    return f"A change is at least {', or '.join([*points, *shares])}."
