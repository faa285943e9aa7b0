"""What a reader chooses or types for the stack and the patient, as the reading room's page is told of it."""

from collections.abc import Iterator, Mapping
from typing import Any

from node.exams.canvas import Field, Option
from node.exams.editor import OnOffer
from node.exams.function.choices import CONTOURS, COVERAGE
from node.exams.function.files import FUNCTION
from node.exams.function.stack import DrawnStack
from pipeline.body import Body
from pipeline.cine.quality.ends import Coverage
from pipeline.imaging.contours import Phase

SEXES = {"F": "Female", "M": "Male"}
COVERAGES = {Coverage.WHOLE.value: "The stack holds the whole heart", Coverage.INCOMPLETE.value: "A part is missing"}
NO_IMAGES = "Another stack needs the study's images, which have been removed."


def stack_fields(stack: DrawnStack, choices: Mapping[str, Any], offer: OnOffer, may_be_cut: bool) -> Iterator[Field]:
    """`choices` are those that the stack was drawn for."""
    yield Field(
        key="stack",
        kind="choice",
        title="Stack" if len(offer.alternatives) > 1 else "",
        options=_options(offer.alternatives),
        blank="Automatic",
        row="stack",
        redraws=FUNCTION,
        clears=("ed_phase", "es_phase", COVERAGE, "from_automatic"),
        locked="" if offer.images_kept else NO_IMAGES,
    )
    phases = tuple(Option(value=number, text=str(number)) for number in range(1, len(stack.cine.series.pixels) + 1))
    for phase in Phase:
        key, number = f"{phase.name.lower()}_phase", stack.contoured.segmented.contours.phases[phase] + 1
        blank = "Auto" if choices.get(key) else f"{number} (auto)"
        yield Field(
            key=key,
            kind="choice",
            title=f"{phase.name} phase",
            options=phases,
            blank=blank,
            row="phases",
            redraws=FUNCTION,
        )
    if may_be_cut or COVERAGE in choices:
        yield Field(
            key=COVERAGE,
            kind="choice",
            title="Coverage",
            options=_options(COVERAGES),
            blank="As the checks find it",
            row=COVERAGE,
            redraws=FUNCTION,
            help="Your word on whether the stack holds the whole heart. The report names you for it.",
        )
    if offer.changes.keys() & {CONTOURS, "left_out_slices"}:
        yield Field(key="from_automatic", kind="reset", redraws=FUNCTION)

    source = stack.cine.source
    sex, body = source.identity.sex, Body.from_recorded(source.height, source.weight)
    blank = SEXES.get(sex or "", "Unknown")
    yield Field(key="sex", kind="choice", title="Sex", options=_options(SEXES), automatic=sex, blank=blank, row="body")
    yield Field(key="height_cm", kind="number", title="Height, cm", automatic=body.height_cm, row="body")
    yield Field(key="weight_kg", kind="number", title="Weight, kg", automatic=body.weight_kg, row="body")


def _options(texts: Mapping[str, str]) -> tuple[Option, ...]:
    return tuple(Option(value=value, text=text) for value, text in texts.items())
