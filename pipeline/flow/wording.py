"""What is said of each vessel."""

from collections.abc import Iterator, Sequence

from pipeline.cine.wording import listed
from pipeline.flow.catalogue import of_vessel
from pipeline.flow.limits import GRADES, Grading
from pipeline.flow.report import Doubt, VesselFlow, Volumes
from pipeline.flow.vessels import LABELS, WORDS, Name

DOUBTS = {
    Doubt.NO_BACKGROUND: "there is too little still tissue to correct the background",
    Doubt.ALIASING: "aliasing remains after unwrapping",
    Doubt.OBLIQUE: "it is oval, as where the plane is oblique",
    Doubt.BEAT: "the frames do not cover exactly one beat",
    Doubt.DIRECTION: "the header does not say that the velocity is through the plane",
}
OWN_VALVES = {Name.AORTA: "aortic", Name.PULMONARY: "pulmonary"}


def series_words(number: int | None) -> str:
    return "a series with no number" if number is None else f"series {number}"


def number_of(label: str) -> int:
    return LABELS.index(label) + 1


def vessel_words(vessel: VesselFlow) -> str:
    name = WORDS[vessel.vessel] if vessel.vessel else f"unnamed vessel {number_of(vessel.label)}"
    return f"{name} ({series_words(vessel.series)})"


def capitalised(words: str) -> str:
    return words[0].upper() + words[1:]


def whole(values: Volumes, field: str) -> str:
    return of_vessel(None, field).whole(getattr(values, field))


def doubt_words(vessel: VesselFlow, doubts: Sequence[Doubt]) -> str:
    def words(doubt: Doubt) -> str:
        if doubt is Doubt.BACKGROUND and (corrected := vessel.with_correction):
            with_it, without = (whole(each, "net_ml") for each in (corrected, vessel.without_correction))
            return f"its net volume is {with_it} with the background correction and {without} without"
        return DOUBTS[doubt]

    return ", and ".join(map(words, doubts))


def graded(valve: str, fraction_pct: float, grading: Grading | None) -> tuple[str, str]:
    """A sentence for the section, and one for an impression if there is more than a mild leak."""
    if grading is None:
        return "", ""
    grade = grading.grade(fraction_pct)
    said = f"{valve.capitalize()} regurgitation is {grade}"
    return f"The {valve} leak is {grade} (by the limits of {grading.source}).", "" if grade == GRADES[0] else f"{said}."


def vessel_sentences(vessel: VesselFlow, grade: str) -> Iterator[str]:
    net, forward, back, peak = (whole(vessel, each) for each in ("net_ml", "forward_ml", "backward_ml", "peak_cm_s"))
    leak = f" ({whole(vessel, 'regurgitant_pct')})" if vessel.vessel in OWN_VALVES else ""
    yield (
        f"{capitalised(vessel_words(vessel))}: net {net} at {vessel.heart_rate_bpm:.0f} bpm, "
        f"of {forward} forward and {back} back{leak}, with a peak of {peak}."
    )
    yield grade
    if vessel.unwrapped_frames:
        count = len(vessel.unwrapped_frames)
        yield f"Aliasing was unwrapped in {count} frame{'s' * (count > 1)}."
    if vessel.doubts:
        yield f"It is less certain, because {doubt_words(vessel, vessel.doubts)}."


def method_sentence(vessels: Sequence[VesselFlow]) -> str:
    uncorrected = dict.fromkeys(series_words(each.series) for each in vessels if not each.corrected)
    if not any(each.corrected for each in vessels):
        return "Velocities are not corrected for the background offset."
    but = f", but not in {listed(list(uncorrected))}" if uncorrected else ""
    return f"Velocities are corrected for the background offset of still tissue{but}."


def repeats_sentence(repeats: Sequence[VesselFlow]) -> str:
    others = [f"{vessel_words(each)}, net {whole(each, 'net_ml')}" for each in repeats]
    return f"Repeats that are not used: {'; '.join(others)}." if others else ""
