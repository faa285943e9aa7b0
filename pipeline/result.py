"""What every pipeline's `result.json` holds."""

from enum import StrEnum

from pydantic import BaseModel

from pipeline.about import NAME, NOTICE, VERSION


class Status(StrEnum):
    OK = "ok"
    REVIEW = "review"
    REJECTED = "rejected"


class Software(BaseModel):
    name: str = NAME
    version: str = VERSION
    bundle: str | None = None
    backend: str | None = None


class SeriesUse(BaseModel):
    uid: str
    number: int | None
    description: str
    images: int
    used: bool
    reason: str | None = None


class Result(BaseModel):
    status: Status
    reasons: list[str]
    notice: str = NOTICE
    notes: list[str] = []
    measurements: dict[str, float] = {}
    series: list[SeriesUse] = []
    software: Software = Software()

    @property
    def verdict(self) -> str:
        return {
            Status.OK: "Automatic checks passed",
            Status.REVIEW: "NEEDS REVIEW",
            Status.REJECTED: "NOT MEASURED",
        }[self.status]
