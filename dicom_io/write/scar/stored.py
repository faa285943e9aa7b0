"""What late enhancement is drawn from, as it is kept on disk between analysis and rendering."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from dicom_io.pixel_history import UNTOUCHED, PixelHistory
from dicom_io.write.cine.stored import SourceImage
from pipeline.imaging.geometry import Geometry
from pipeline.imaging.series import Times
from pipeline.scar.stored import MaskedStack

SOURCE_FILE, STACK_FILE = "scar.json", "scar.npz"


class LateSeries(BaseModel):
    """A series without its pixels."""

    digest: str
    geometry: Geometry
    times: Times
    is_psir: bool
    number: int | None


class ScarSource(BaseModel):
    stack: LateSeries | None = None
    magnitude: LateSeries | None = None
    views: list[LateSeries] = []
    # Of the stack.
    images: list[SourceImage] = []
    frame_of_reference: str = ""
    acquisition: dict[str, list[str]] = {}
    bundle: str = ""
    history: PixelHistory = UNTOUCHED
    # By series UID: whether it is shown, and what became of it.
    uses: dict[str, tuple[bool, str]] = {}
    # Say which images could not be read.
    faults: list[str] = []

    @property
    def shown(self) -> list[LateSeries]:
        return [each for each in (self.stack, self.magnitude, *self.views) if each]

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        path = folder / SOURCE_FILE
        return cls.model_validate_json(path.read_bytes()) if path.exists() else None


def measured_in(folder: Path) -> tuple[ScarSource, Geometry, MaskedStack] | None:
    """A signed report can be reissued after its images have gone."""
    if (source := ScarSource.read(folder)) and source.stack and (folder / STACK_FILE).exists():
        return source, source.stack.geometry, MaskedStack.load(folder / STACK_FILE)
    return None
