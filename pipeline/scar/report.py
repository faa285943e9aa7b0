"""What the report holds of the late enhancement. One that can be signed holds only what a reader has confirmed."""

from collections.abc import Collection
from typing import Self

from pipeline.report.model import Report, Status
from pipeline.scar import catalogue
from pipeline.scar.summary import SCAR, Scar
from pipeline.scar.wording import EXTENT, FINDINGS, NO_REFLOW, SEGMENTS, UNCONFIRMED, in_brief, section_for

WHOLE = {SCAR, EXTENT}
BEHIND = {
    SEGMENTS: {*catalogue.EXTENTS.values(), *catalogue.TRANSMURALITIES.values()},
    NO_REFLOW: set(catalogue.NO_REFLOW),
}


class WithScar(Report):
    scar: Scar | None = None

    def with_scar(self, scar: Scar, values: dict[str, float]) -> Self:
        """In place of any that it had."""
        others = {key: value for key, value in self.measurements.items() if key not in catalogue.CATALOGUE}
        report = self.model_copy(update={"scar": scar, "measurements": others | values})
        return report.with_section(section_for(scar, values))

    def lasting_keys(self) -> Collection[str]:
        return {*super().lasting_keys(), *FINDINGS}

    def undecided(self, left_out: Collection[str]) -> list[str]:
        is_open = self.scar and self.scar.confirmed is None and not WHOLE & set(left_out)
        return [*super().undecided(left_out), *([UNCONFIRMED] if is_open else [])]

    def premises(self) -> dict[str, object]:
        series = sorted((each.number or 0, each.images) for each in self.series if each.part == SCAR)
        return super().premises() | {"Late-enhancement images have come or gone.": series}

    @property
    def impression_start(self) -> str:
        return " ".join(filter(None, [super().impression_start, in_brief(self.scar) if self.scar else ""]))

    def _without(self, keys: Collection[str]) -> Self:
        rest = super()._without(keys)
        if (scar := rest.scar) is None:
            return rest
        if scar.confirmed is None or WHOLE & set(keys):
            return rest._without_scar(scar)
        own = catalogue.CATALOGUE.keys() - {key for finding in keys for key in BEHIND.get(finding, ())}
        scores: dict[str, object] = {"proposed": {}, "scored": {}} if SEGMENTS in keys else {}
        values = {key: value for key, value in rest.measurements.items() if key in own}
        return rest.with_scar(scar.model_copy(update={"candidate": False, **scores}), values)

    def _without_scar(self, scar: Scar) -> Self:
        sentences = {
            name: [each for each in getattr(self, name) if each not in scar.reasons]
            for name in ("reasons", "limitations", "cleared_reasons")
        }
        is_answered = self.status is Status.REVIEW and not sentences["reasons"]
        return self.model_copy(
            update={
                "scar": None,
                "status": Status.OK if is_answered else self.status,
                "measurements": {
                    key: value for key, value in self.measurements.items() if key not in catalogue.CATALOGUE
                },
                "sections": [each for each in self.sections if each.key != SCAR],
                **sentences,
            }
        )
