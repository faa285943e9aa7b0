"""What only some parts can do. A part has an ability if it has its methods."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from node.exams.correction import Correction, Standing
from node.exams.part import Examination, Findings
from pipeline.catalogue import LeastChange
from pipeline.exchange import Exchange
from pipeline.report.model import Report

if TYPE_CHECKING:
    from pydicom import Dataset

    from dicom_io.study.inventory import Inventory
    from dicom_io.study.segs import Seg
    from dicom_io.write.further import Written
    from dicom_io.write.writer import Writer
    from node.exams.editor import Draft, Editor
    from node.exams.tracking import Tracking
    from pipeline.imaging.label_order import LabelOrder
    from pipeline.imaging.series import ImageSeries
    from pipeline.report.blocks import Page, Picture
    from pipeline.training.loop import OnProgress


@dataclass(frozen=True)
class Readiness:
    backend: str = ""
    bundle: str = ""
    # Faster back ends, or further networks, that failed.
    failures: tuple[str, ...] = ()


@runtime_checkable
class Warms(Protocol):
    def warm(self) -> Readiness:
        """Loads its networks, and whatever else `draw` needs."""


@runtime_checkable
class Applies(Protocol):
    """The first part of an exam, or a further one that is worth a report of its own."""

    def applies_to(self, inventory: "Inventory") -> bool:
        """Whether a reader of this study would expect an answer."""


@runtime_checkable
class Leads(Applies, Protocol):
    """The first part of an exam."""

    def stored_findings(self, folder: Path) -> Findings:
        """What a stored result stands on, for a database that has not recorded it."""


@runtime_checkable
class TakesFiles(Protocol):
    """For `cinenode analyze`."""

    def takes_file(self, source: Path) -> bool:
        """Whether this input is in a format of the part's own, and not DICOM."""

    def select_file(self, source: Path) -> Any: ...


@runtime_checkable
class Exports(Protocol):
    def export(self, findings: Any, out: Path) -> None:
        """Writes what `cinenode analyze` puts beside the result and its pictures."""


@runtime_checkable
class Glimpses(Protocol):
    def glimpses(self, folder: Path, report: Any) -> "list[Picture]":
        """A further part's few small pictures, for the page on which `cinenode analyze` shows a cohort."""


@runtime_checkable
class Renders(Protocol):
    """A further part with objects or pages of its own. The folder may lack its files, and the report its section."""

    def objects(self, folder: Path, report: Any, writer: "Writer") -> "Written": ...

    def pages(self, folder: Path, report: Any) -> "list[Page]": ...


@runtime_checkable
class Chooses(Protocol):
    """A reader can set something of it by name, such as a phase."""

    choices: Sequence[str]
    # Those of them that settle what there is to draw on. In the reading room, its editor takes the others.
    first_choices: Sequence[str]

    def choose(
        self, asked: dict[str, Any], corrections: Sequence[Correction], report: Report, folder: Path | None
    ) -> Correction | None:
        """What differs from what stands, with no digest or author yet. Raises InvalidChange or NotAllowed."""

    def standing(self, corrections: Sequence[Correction]) -> Standing: ...

    def needs_images(self, correction: Correction) -> bool:
        """Whether the stored result is too little to carry it out."""

    def is_drawn(self, examination: Examination) -> bool:
        """Whether its drawing suits the corrections, so that no network need run."""


@runtime_checkable
class Editable(Protocol):
    """It opens in the reading room."""

    def prepare_to_edit(self) -> None:
        """Loads what `editor` and `measure` need."""

    def can_open(self, folder: Path) -> bool: ...

    def series(self, drawing: Any) -> "dict[str, ImageSeries]":
        """What can be drawn on, by digest."""

    def editor(self, examination: Examination, draft: "Draft", reader: str) -> "Editor":
        """Raises InvalidChange for a malformed draft."""


@runtime_checkable
class Plays(Protocol):
    def clip(self, drawing: Any, digest: str) -> bytes | None:
        """The phases of a canvas whose series holds only one."""


@runtime_checkable
class Tracks(Protocol):
    def tracking(self, examination: Examination) -> "Tracking":
        """The motion that its numbers come from."""


@runtime_checkable
class Suggests(Protocol):
    def suggest(
        self, examination: Examination, digest: str, phase: int, points: Sequence[tuple[float, float]]
    ) -> list[Any]:
        """A first outline, from a reader's clicks. Raises InvalidChange."""


@dataclass(frozen=True)
class ReturnedTo:
    """What a returned SEG refers to, and how the study stands now."""

    # Of the versions that share those images, oldest first. Any of them may be the one that was edited.
    folders: tuple[Path, ...]
    # The names that the renderer gave the images, by their SOP UIDs and in their order.
    image_names: dict[str, str]
    latest_folder: Path
    # Of the latest result, or None if its images are other ones.
    digest: str | None
    # Those that count in the latest result or are pending, and all that the study ever had.
    corrections: tuple[Correction, ...]
    history: tuple[Correction, ...]


@runtime_checkable
class TakesSegs(Protocol):
    def correction_from(self, seg: "Seg", to: ReturnedTo, author: str) -> Correction | None:
        """None if the SEG changes nothing. Raises Rejection, with the cause, for one that cannot be used."""


@dataclass(frozen=True)
class Earlier:
    """The patient's last result, to compare with."""

    document: dict[str, Any]
    study_date: date


@runtime_checkable
class Compares(Protocol):
    def compare(self, report: Report, earlier: Earlier | None) -> Report: ...

    def followed(self, report: Report) -> dict[str, float]:
        """Those of its measurements that can be set beside another study's."""

    def urgent(self, report: Report) -> str | None:
        """A change that cannot wait its turn on the worklist, in a sentence."""


@runtime_checkable
class Follows(Protocol):
    """A further part whose numbers join the comparison."""

    def follows(self, report: Any, before: Any) -> Mapping[str, LeastChange]:
        """Those of its measurements that mean the same in both reports. Any that either lacks are passed over."""


@runtime_checkable
class Consults(Protocol):
    def ask_llm(self, report: Report) -> tuple[Report, list[Exchange]]:
        """It runs in the node's own process."""


@runtime_checkable
class KeepsCases(Protocol):
    # The files of a signed result that `export_case` takes.
    case_files: Sequence[str]

    def export_case(self, case: Path, out: Path, patient: str) -> None:
        """Writes a signed case as training reads it, with no identity but the pseudonym."""


@runtime_checkable
class Adapts(Protocol):
    def adapt(
        self,
        cases: Path,
        out: Path,
        name: str,
        budget_s: float,
        report: "OnProgress",
        say: Callable[[str], None],
        labels: "LabelOrder",
    ) -> str:
        """Trains the exam's bundle further on labelled cases, into `out`/bundle. Gives the new bundle's identity."""


@runtime_checkable
class Demonstrates(Protocol):
    def demonstration(self) -> "tuple[list[Dataset], dict[str, float]]":
        """A synthetic study, and its true measurements."""


@runtime_checkable
class JoinsDemonstration(Protocol):
    def demonstration_beside(self, like: "Dataset") -> "tuple[list[Dataset], dict[str, float]]":
        """More series for the synthetic study that this image is of, and their true measurements."""
