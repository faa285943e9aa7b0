"""A study's runs, or one picture, before any pixel is read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from pydicom import Dataset

from dicom_io import values
from dicom_io.identity import Identity
from dicom_io.study.files import read_object
from dicom_io.study.inventory import Inventory
from dicom_io.study.roles import AcquisitionRole
from dicom_io.study.runs import load_run
from pipeline.angio.analysis import Run
from pipeline.errors import Rejection
from pipeline.formats.pictures import read_grey

CAPTURED = (
    "The angiogram was saved as Secondary Capture, which is a picture of the run and may have been windowed or "
    "written on. Send the original X-Ray Angiographic objects."
)


@dataclass(frozen=True)
class RunFile:
    name: str
    path: Path
    load: Callable[[], Run]
    # Empty for a picture.
    header: Dataset = field(default_factory=Dataset)


@dataclass(frozen=True)
class AngioSelection:
    # In the order in which they were taken.
    files: list[RunFile]
    identity: Identity | None
    notes: tuple[str, ...] = ()


def select_runs(inventory: Inventory) -> AngioSelection:
    found = [file for acquisition in inventory.with_role(AcquisitionRole.ANGIOGRAM) for file in acquisition.files]
    if not found:
        captured = inventory.with_role(AcquisitionRole.CAPTURED_ANGIOGRAM)
        return AngioSelection([], None, (CAPTURED, *inventory.notes) if captured else inventory.notes)
    if len({file.study_uid for file in found}) > 1:
        raise Rejection("The folder holds angiograms of more than one study. Give each study as an input of its own.")
    headers = {file.sop_uid: read_object(file.path, pixels=False) for file in found}

    def order(sop_uid: str) -> tuple[int, int, str]:
        series, instance = (values.integer(headers[sop_uid], key) or 0 for key in ("SeriesNumber", "InstanceNumber"))
        return series, instance, sop_uid

    found.sort(key=lambda file: order(file.sop_uid))
    files = []
    for number, file in enumerate(found, start=1):
        header = headers[file.sop_uid]
        series = values.integer(header, "SeriesNumber")
        name = f"Run {number}" if series is None else f"Run {number} (series {series})"
        files.append(RunFile(name, file.path, partial(load_run, file.path, header), header))
    return AngioSelection(files, Identity.of(inventory.header_for(found, "the angiogram")), inventory.notes)


def select_picture(source: Path) -> AngioSelection:
    return AngioSelection([RunFile("The image", source, lambda: Run(read_grey(source)[None]))], Identity.nobody())
