"""What a cine result is drawn from, as it is kept on disk between analysis and rendering."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field

from dicom_io.identity import Identity
from dicom_io.pixel_history import UNTOUCHED, PixelHistory
from pipeline.cine.long_axis.stored import load_views
from pipeline.cine.long_axis.view import View
from pipeline.cine.pages.images import ReportImages
from pipeline.cine.result import CineReport
from pipeline.imaging.contours import DrawnBy
from pipeline.imaging.geometry import Placement
from pipeline.imaging.series import Times
from pipeline.mr.report import MrReport

SOURCE_FILE, VIEWS_FILE = "source.json", "views.npz"


class SourceImage(BaseModel):
    sop_class: str
    sop_uid: str
    # Counts from 1, and only in an enhanced object.
    frame: int | None
    trigger_ms: float | None


class CineSource(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """What the headers said, and the pixels cannot."""

    identity: Identity
    placement: Placement | None = Field(None, alias="geometry")
    frame_of_reference: str | None = None
    acquisition: dict[str, list[str]] = {}
    # As recorded, so the height may be in metres.
    height: float | None = None
    weight: float | None = None
    times: Times = Times()
    # By phase, then slice.
    frames: list[list[SourceImage]] = []
    # Those of them at ED and ES.
    images: list[list[SourceImage]] = []
    # What was found wanting while the stack was put together: the first call for review, and the second do not.
    reasons: list[str] = []
    notes: list[str] = []
    drawn_by: DrawnBy = DrawnBy.BUNDLE
    history: PixelHistory = UNTOUCHED
    # The worst of the exam's further parts.
    further_history: PixelHistory = UNTOUCHED


@dataclass(frozen=True)
class StoredCine:
    result: CineReport
    source: CineSource
    views: ReportImages | None
    # With what readers have traced on them.
    long_axis: tuple[View, ...] = ()

    def save(self, folder: Path) -> None:
        """The long-axis views are saved by their own part."""
        self.result.write(folder)
        (folder / SOURCE_FILE).write_text(self.source.model_dump_json(), encoding="utf-8")
        if self.views:
            self.views.save(folder / VIEWS_FILE)

    @classmethod
    def load(cls, folder: Path, with_long_axis: bool = True) -> "StoredCine":
        result, source = (
            MrReport.read(folder),
            CineSource.model_validate_json((folder / SOURCE_FILE).read_bytes()),
        )
        # A signed report can be reissued after its images have gone.
        if result.stack is None or not (folder / VIEWS_FILE).exists():
            return cls(result, source, None)
        phases = result.stack.ed_phase - 1, result.stack.es_phase - 1
        views = ReportImages.load(folder / VIEWS_FILE, source.placement, phases, source.drawn_by)
        return cls(result, source, views, load_views(folder) if with_long_axis else ())
