"""What the node asks of an analysis, and what it gets back."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from config.settings import Settings
from dicom_io.identity import Identity
from dicom_io.write.publication import OutputKind, Publication
from node.exams.edit import Edit
from pipeline.catalogue import Measurement
from pipeline.errors import UserError
from pipeline.exchange import Exchange
from pipeline.inference.selection import Choice
from pipeline.report.model import Report

if TYPE_CHECKING:
    from pydicom import Dataset

    from dicom_io.study.inventory import Inventory
    from dicom_io.study.segs import Seg
    from dicom_io.write.writer import Output
    from node.exams.reading import Editor
    from pipeline.training.loop import OnProgress


@dataclass(frozen=True)
class Readiness:
    backend: str
    bundle: str
    # Faster back ends that failed.
    failures: tuple[str, ...] = ()


@dataclass(frozen=True)
class Earlier:
    """The patient's last result, to compare with."""

    document: dict[str, Any]
    study_date: date


@dataclass(frozen=True)
class Basis:
    """Digests of what a result stands on. Corrections follow the first, and a mark the second."""

    # Pixels and geometry, and never patient data.
    images: str
    contours: str
    # Everything else from the headers that shows in the result.
    facts: str


@dataclass(frozen=True)
class Previous:
    """The study's current result."""

    # None once its files have been removed.
    folder: Path | None
    images: str


@dataclass(frozen=True)
class Request:
    # Where the findings are stored, for rendering now and later.
    folder: Path
    # Oldest first.
    edits: tuple[Edit, ...] = ()
    previous: Previous | None = None
    # Segment afresh, even where the previous result has contours for the same images.
    renew: bool = False
    # A folder of masks, to be measured instead of what the networks would draw.
    contours: Path | None = None


@dataclass(frozen=True)
class Examination:
    result: Report
    # None when the study holds nothing for this analysis, so that nothing is stored or sent.
    identity: Identity | None = None
    basis: Basis = Basis("", "", "")
    # The images are those of the previous result.
    same_images: bool = False
    # So are any views that it measures beside them.
    same_views: bool = True
    # The ids of the edits that stand, and what they come to.
    applied: tuple[int, ...] = ()
    changes: dict[str, Any] = field(default_factory=dict)
    looks_unfinished: bool = False
    # What a reader could choose instead: a key for each, and its name.
    alternatives: dict[str, str] = field(default_factory=dict)
    # The node fills in the rest: how long each stage took, and what the inventory learnt of corrections by the PACS.
    seconds: dict[str, float] = field(default_factory=dict)
    replaced: frozenset[str] = frozenset()
    superseded: frozenset[str] = frozenset()


@dataclass(frozen=True)
class ReturnedTo:
    """The version of a result whose images a returned SEG refers to, and how the study stands now."""

    folder: Path
    # The names that `render` gave those images, by their SOP UIDs and in their order.
    image_names: dict[str, str]
    current_folder: Path
    same_images: bool
    standing: dict[str, Any]
    # Of corrections that no result holds yet.
    pending_labels: tuple[bytes, ...]


@dataclass(frozen=True)
class SegCorrection:
    changes: dict[str, Any]
    labels: bytes


class InvalidChange(UserError):
    """What a reader asked for is not something that this analysis can take."""


def digest(parts: Iterable[object]) -> str:
    return hashlib.sha256("\n".join(map(str, parts)).encode(errors="replace")).hexdigest()


Selection = TypeVar("Selection")
Drawn = TypeVar("Drawn")


class Analysis(ABC, Generic[Selection, Drawn]):
    """The stages run in a worker, and import what they need there, so that the listener stays small."""

    name: ClassVar[str]
    # An image of one of these classes starts a job for this analysis. Several analyses may name one class.
    sop_classes: ClassVar[Collection[str]]
    # A Secondary Capture of this modality starts a job too, so that the job can say why a picture is not read.
    captured_modality: ClassVar[str | None] = None
    result_type: ClassVar[type[Report]] = Report
    # The measurements to show first.
    headline: ClassVar[tuple[str, ...]] = ()
    # The name, meaning and unit of each column that `labels` fills.
    label_columns: ClassVar[tuple[tuple[str, str, str], ...]] = ()
    # Whether it heeds `Request.contours`.
    takes_contours: ClassVar[bool] = False
    # Whether its results open in the reading room, with `editor`.
    editable: ClassVar[bool] = False
    # The files of a signed result that `export_case` takes. Without any, no cases are kept.
    case_files: ClassVar[tuple[str, ...]] = ()

    def __init__(self, settings: Settings, chosen_bundle: Path | None = None) -> None:
        self.settings, self.chosen_bundle = settings, chosen_bundle

    @property
    def configured_bundle(self) -> Path | None:
        """None stands for the shipped one."""
        return None

    @property
    def bundle(self) -> Path | None:
        return self.chosen_bundle or self.configured_bundle

    @property
    def enabled(self) -> bool:
        """On the node. `cinenode analyze` runs every analysis."""
        return True

    @property
    def catalogue(self) -> Mapping[str, Measurement]:
        return {}

    @property
    def keys_with_margins(self) -> Collection[str]:
        return ()

    @property
    def backend_choice(self) -> Choice:
        return Choice(self.settings.analysis.backend, self.settings.analysis.threads, self.settings.engine_cache)

    def on_letterhead(self, publication: Publication) -> Publication:
        results = self.settings.results
        return replace(publication, paper=results.paper, organization=results.organization)

    # The stages, in order.

    @abstractmethod
    def warm(self) -> Readiness:
        """Loads whatever the stages need."""

    def prepare_to_render(self) -> None:
        """Imports what `render` needs, and loads no network."""

    @abstractmethod
    def applies_to(self, inventory: "Inventory") -> bool:
        """Whether a reader of this study would expect an answer from this analysis."""

    @abstractmethod
    def select(self, inventory: "Inventory") -> Selection: ...

    @abstractmethod
    def segment(self, selection: Selection, request: Request) -> Drawn: ...

    @abstractmethod
    def quantify(self, drawn: Drawn, request: Request) -> Examination:
        """Also stores, in `request.folder`, the result and whatever `render` will need."""

    @abstractmethod
    def render(
        self, folder: Path, result: Report, publication: Publication, kinds: Collection[OutputKind]
    ) -> "list[Output]": ...

    @abstractmethod
    def basis(self, folder: Path) -> Basis:
        """Of a stored result."""

    # Other ways in, and out.

    def takes_file(self, source: Path) -> bool:
        """Whether this input of `cinenode analyze` is in a format of this analysis's own, and not DICOM."""
        return False

    def select_file(self, source: Path) -> Selection:
        raise NotImplementedError

    def can_reopen(self, folder: Path) -> bool:
        """Whether a stored result holds enough to be corrected without the study's images."""
        return False

    def reopen(self, folder: Path) -> Selection:
        raise NotImplementedError

    def export(self, drawn: Drawn, out: Path) -> None:
        """Writes what `cinenode analyze` gives beside the result and its pictures."""

    def adapt(
        self, cases: Path, out: Path, name: str, budget_s: float, report: "OnProgress", say: Callable[[str], None]
    ) -> str:
        """Trains its bundle further on labelled cases, into `out`/bundle. Gives the new bundle's identity."""
        raise NotImplementedError

    def export_case(self, case: Path, out: Path, patient: str) -> None:
        """Writes a signed case as training reads it, with no identity but the pseudonym."""
        raise NotImplementedError

    def correction_from_seg(self, seg: "Seg", to: ReturnedTo) -> SegCorrection | None:
        """None if the SEG changes nothing. Raises Rejection, with the cause, for one that cannot be used."""
        return None

    def compare(self, result: Report, earlier: Earlier | None) -> Report:
        return result

    # These run in the node's own process.

    def editor(self) -> "Editor":
        raise NotImplementedError

    def ask_llm(self, result: Report) -> tuple[Report, list[Exchange]]:
        return result, []

    def checked_changes(
        self, asked: dict[str, Any], standing: dict[str, Any], result: Report, has_labels: bool
    ) -> dict[str, Any]:
        """Those of a reader's changes that differ from what stands. Raises InvalidChange or NotAllowed."""
        raise InvalidChange("Results of this kind cannot be corrected.")

    def opinions(self, result: Report) -> dict[str, str]:
        """Short statements to show beside the numbers, by their headings."""
        return {}

    def details(self, result: Report) -> list[str]:
        """Lines that a terminal prints under the verdict."""
        return []

    def labels(self, result: Report) -> dict[str, object]:
        """Columns of a table that are not measurements."""
        return {}

    def demonstration(self) -> "tuple[list[Dataset], dict[str, float]] | None":
        """A synthetic study, and its true measurements."""
        return None
