"""The findings of one study, as they are kept on disk between analysis and rendering."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from dicom_io.cine.load import Geometry
from dicom_io.identity import Identity
from pipeline.cine.result import CineResult
from pipeline.cine.views import Views
from pipeline.result import Result

RESULT_FILE, SOURCE_FILE, VIEWS_FILE = "result.json", "source.json", "views.npz"


class SourceImage(BaseModel):
    sop_class: str
    sop_uid: str
    # Counts from 1, and only in an enhanced object.
    frame: int | None
    trigger_ms: float | None


class Source(BaseModel):
    identity: Identity
    geometry: Geometry | None = None
    frame_of_reference: str | None = None
    acquisition: dict[str, list[str]] = {}
    # ED and ES, then slice.
    images: list[list[SourceImage]] = []


def save_result(folder: Path, result: Result) -> None:
    (folder / RESULT_FILE).write_text(result.model_dump_json(indent=2) + "\n", encoding="utf-8")


@dataclass(frozen=True)
class Stored:
    result: CineResult
    source: Source
    views: Views | None

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        save_result(folder, self.result)
        (folder / SOURCE_FILE).write_text(self.source.model_dump_json(), encoding="utf-8")
        if self.views:
            self.views.save(folder / VIEWS_FILE)

    @classmethod
    def load(cls, folder: Path) -> "Stored":
        source = Source.model_validate_json((folder / SOURCE_FILE).read_bytes())
        views = Views.load(folder / VIEWS_FILE) if source.geometry else None
        return cls(CineResult.model_validate_json((folder / RESULT_FILE).read_bytes()), source, views)
