"""What every pipeline's `result.json` holds."""

from enum import StrEnum
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from pipeline.about import NAME, NOTICE, VERSION

RESULT_FILE = "result.json"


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

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / RESULT_FILE).read_bytes())

    def write(self, folder: Path) -> None:
        (folder / RESULT_FILE).write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")

    @property
    def verdict(self) -> str:
        return {
            Status.OK: "Automatic checks passed",
            Status.REVIEW: "NEEDS REVIEW",
            Status.REJECTED: "NOT MEASURED",
        }[self.status]
