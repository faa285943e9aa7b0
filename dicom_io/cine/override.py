"""What a reader may change before a result is reissued."""

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from pipeline.cine.data import Adjustments


class Override(BaseModel):
    """Phases and slices count from 1, as reports print them."""

    model_config = ConfigDict(extra="forbid")

    author: str = ""
    stack: str | None = None
    ed_phase: PositiveInt | None = None
    es_phase: PositiveInt | None = None
    left_out_slices: list[PositiveInt] = []
    height_cm: float | None = Field(None, ge=40, le=250)
    weight_kg: float | None = Field(None, ge=2, le=350)

    @property
    def adjustments(self) -> Adjustments:
        ed, es = (phase - 1 if phase else None for phase in (self.ed_phase, self.es_phase))
        return Adjustments(ed, es, tuple(number - 1 for number in self.left_out_slices))

    @property
    def notes(self) -> list[str]:
        changes = {
            "chose the stack": self.stack,
            f"set ED to phase {self.ed_phase}": self.ed_phase,
            f"set ES to phase {self.es_phase}": self.es_phase,
            f"left out slice {', '.join(map(str, self.left_out_slices))}": self.left_out_slices,
            f"entered a height of {self.height_cm or 0:g} cm": self.height_cm,
            f"entered a weight of {self.weight_kg or 0:g} kg": self.weight_kg,
        }
        made = [text for text, value in changes.items() if value]
        return [f"Reissued by {self.author}, who {'; '.join(made)}."] if made else []
