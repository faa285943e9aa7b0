"""The size of whoever was scanned."""

from dataclasses import dataclass

from pipeline.errors import Rejection


class Misfit(Rejection):
    """A height and a weight are each possible, though not together."""


@dataclass(frozen=True)
class Body:
    height_cm: float | None = None
    weight_kg: float | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def from_recorded(cls, height: float | None, weight: float | None) -> "Body":
        """Keeps what a living person can measure. No height is valid both in metres and in centimetres."""
        notes = []
        height_cm = None if height is None else height * 100 if height < 3 else height
        if height_cm is not None and not 40 <= height_cm <= 250:
            notes.append(f"The recorded height ({height:g}) is not plausible and was left out.")
            height_cm = None
        if weight is not None and not 2 <= weight <= 350:
            notes.append(f"The recorded weight ({weight:g}) is not plausible and was left out.")
            weight = None
        if height_cm and weight and not 10 <= weight / (height_cm / 100) ** 2 <= 80:
            notes.append(
                f"The recorded height ({height_cm:g} cm) and weight ({weight:g} kg) do not fit each other "
                "and were left out."
            )
            height_cm = weight = None
        return cls(height_cm, weight, tuple(notes))


def check_entered(height_cm: float | None, weight_kg: float | None, height: float | None, weight: float | None) -> None:
    """Raises Rejection unless what a reader entered can be right, beside the recorded `height` and `weight`."""
    if height_cm is not None and Body.from_recorded(height_cm, None).height_cm != height_cm:
        raise Rejection(f"A height of {height_cm:g} cm cannot be right. Give it in centimetres.")
    if weight_kg is not None and Body.from_recorded(None, weight_kg).notes:
        raise Rejection(f"A weight of {weight_kg:g} kg cannot be right. Give it in kilograms.")
    if height_cm or weight_kg:
        height_cm = height_cm or Body.from_recorded(height, None).height_cm
        weight_kg = weight_kg or Body.from_recorded(None, weight).weight_kg
        if Body.from_recorded(height_cm, weight_kg).notes:
            raise Misfit(f"A weight of {weight_kg:g} kg does not fit a height of {height_cm:g} cm.")
