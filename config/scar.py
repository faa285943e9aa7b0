"""The settings of the late enhancement."""

from pydantic import Field

from config.types import Place, Section


class ScarSettings(Section):
    bundle: Place | None = None
    # The least difference in the scar's share of the wall that a report calls a change.
    change_points: float = Field(5, ge=1, le=100)
