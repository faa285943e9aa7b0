"""The settings of the flow."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from config.types import Amount, Positive, Section


class Grades(Section):
    """The greatest regurgitant fractions that are mild, moderate, and moderate to severe. None grades nothing."""

    limits_pct: tuple[Amount, ...]
    # The report names it beside each grade.
    source: Annotated[str, Field(max_length=80, pattern=r"^[^\x00-\x1f]*$")] = ""

    @model_validator(mode="after")
    def _rising_and_cited(self) -> Self:
        if self.limits_pct and (len(self.limits_pct) != 3 or [*self.limits_pct] != sorted({*self.limits_pct})):
            raise ValueError("give three rising limits, or none")
        if self.limits_pct and not self.source.strip():
            raise ValueError("give the source of these limits, which the report names")
        return self


# From the abstract of Gelfand et al., "Severity of mitral and aortic regurgitation as assessed by cardiovascular
# magnetic resonance: optimizing correlation with Doppler echocardiography".
GELFAND = Grades(limits_pct=(15, 25, 48), source="Gelfand et al.")
UNGRADED = Grades(limits_pct=())


class FlowSettings(Section):
    # Beyond these, a result asks for review.
    background_pct: Positive = 10
    oblique_ratio: Annotated[Amount, Field(gt=1)] = 1.35
    heart_rate_pct: Positive = 20
    excess_pct: Positive = 15

    aortic: Grades = GELFAND
    mitral: Grades = GELFAND
    pulmonary: Grades = UNGRADED
    tricuspid: Grades = UNGRADED

    # The least differences from an earlier study that are called changes.
    change_fraction_points: Positive = 10
    change_peak_pct: Positive = 25
    change_qp_qs: Positive = 0.3
