"""The stacks that might be measured, from a study, from a research file, or from a stored result."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from pydicom import Dataset, uid

from dicom_io import values
from dicom_io.identity import Identity
from dicom_io.pixel_history import PixelHistory
from dicom_io.study.frames import Frame
from dicom_io.study.inventory import Acquisition, Inventory
from dicom_io.study.remarks import notes_for, reasons_for
from dicom_io.study.repair import load_repaired
from dicom_io.study.roles import AcquisitionRole
from dicom_io.study.stacks import Stack
from dicom_io.write.cine.stored import CineSource, SourceImage
from pipeline.errors import Rejection
from pipeline.formats import acdc, nifti
from pipeline.formats.nifti_grid import FileGrid
from pipeline.imaging.series import ImageSeries
from pipeline.report.model import SeriesUse

ACQUISITION = ("ScanningSequence", "SequenceVariant", "PatientPosition")


def partial_digest(two_phases: ImageSeries, phases: tuple[int, ...]) -> str:
    """For a stored result that has kept only its ED and ES images."""
    return f"{','.join(map(str, phases))}:{two_phases.digest()}"


@dataclass(frozen=True)
class CineInput:
    series: ImageSeries
    source: CineSource
    # Masks go back in the very grid of a NIfTI input.
    grid: FileGrid | None = None

    @cached_property
    def digest(self) -> str:
        return self.series.digest()

    def matches(self, digest: str) -> bool:
        listed, _, of_phases = digest.rpartition(":")
        if not listed:
            return digest == self.digest
        phases, pixels = [int(phase) for phase in listed.split(",")], self.series.pixels
        return max(phases) < len(pixels) and replace(self.series, pixels=pixels[phases]).digest() == of_phases


@dataclass(frozen=True)
class Option:
    """One stack. Its pixels are loaded only if they are needed."""

    load: Callable[[], CineInput]
    # None unless it comes from a study's files.
    stack: Stack | None = None

    @cached_property
    def input(self) -> CineInput:
        return self.load()

    def matches(self, digest: str) -> bool:
        try:
            return self.input.matches(digest)
        except Rejection:
            return False


@dataclass(frozen=True)
class CineSelection:
    # In order of preference.
    options: list[Option]
    inventory: Inventory | None = None
    # Without an inventory: the series as the stored result lists them.
    series: list[SeriesUse] = field(default_factory=list)


def select_stacks(inventory: Inventory) -> CineSelection:
    found = [(each, each.stack) for each in inventory.with_role(AcquisitionRole.STACK) if each.stack]
    if len({each.files[0].study_uid for each, _ in found}) > 1:
        raise Rejection("The folder holds cine stacks of more than one study. Give each study as an input of its own.")
    return CineSelection([Option(partial(_load, inventory, each, stack), stack) for each, stack in found], inventory)


def select_research_file(source: Path) -> CineSelection:
    def load() -> CineInput:
        if not source.is_dir():
            series, grid = nifti.read_cine(source)
            return CineInput(series, CineSource(identity=Identity.nobody()), grid)
        patient = acdc.read_patient(source)
        body, nobody = patient.body, Identity.nobody(patient.sex, patient.age_months)
        recorded = CineSource(identity=nobody, height=body.height_cm, weight=body.weight_kg, notes=list(body.notes))
        series, grid = nifti.placed(patient.cine, patient.grid)
        return CineInput(series, recorded, grid)

    return CineSelection([Option(load)])


def _load(inventory: Inventory, acquisition: Acquisition, stack: Stack) -> CineInput:
    header = inventory.header_for(acquisition.files, "the stack")
    stack, series = load_repaired(stack)
    triggers = series.times.trigger_ms
    source = CineSource(
        identity=Identity.of(header),
        frame_of_reference=values.text(header, "FrameOfReferenceUID"),
        acquisition={keyword: values.texts(header, keyword) for keyword in ACQUISITION},
        height=values.number(header, "PatientSize"),
        weight=values.number(header, "PatientWeight"),
        frames=[list(map(_described, *phase)) for phase in zip(stack.frames_by_phase, triggers, strict=True)],
        reasons=reasons_for(stack),
        notes=[*inventory.notes, *notes_for(stack), *_unread_sizes(header)],
        history=PixelHistory.worst(file.history for file in acquisition.files),
    )
    return CineInput(series, source)


def _unread_sizes(header: Dataset) -> Iterator[str]:
    for name, keyword in (("height", "PatientSize"), ("weight", "PatientWeight")):
        if values.text(header, keyword) and values.number(header, keyword) is None:
            fault = "has a decimal comma" if values.has_decimal_comma(header, keyword) else "is not a number"
            yield f"The recorded {name} {fault}, and was left out."


def _described(frame: Frame, trigger_ms: float | None) -> SourceImage:
    return SourceImage(
        sop_class=frame.sop_class,
        sop_uid=frame.sop_uid,
        frame=None if frame.sop_class == uid.MRImageStorage else frame.index + 1,
        trigger_ms=trigger_ms,
    )
