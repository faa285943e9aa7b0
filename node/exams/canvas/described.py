"""What every description has in common."""

from pydantic import BaseModel, ConfigDict


class Described(BaseModel):
    """Something that the page is sent. The page's types are generated from these."""

    model_config = ConfigDict(frozen=True, extra="forbid", json_schema_serialization_defaults_required=True)
