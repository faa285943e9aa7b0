"""One reading within an exam. Its stages import what they need as they run, so that the listener stays small."""

import hashlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

from config.settings import Settings
from dicom_io.identity import Identity
from dicom_io.pixel_history import UNTOUCHED, PixelHistory
from node.exams.correction import Correction
from node.exams.subject import Given
from pipeline.catalogue import Measurement
from pipeline.inference.selection import Choice
from pipeline.report.model import Report

if TYPE_CHECKING:
    from dicom_io.study.inventory import Inventory
    from pipeline.imaging.label_order import LabelOrder

log = logging.getLogger(__name__)


def digest_of(parts: Iterable[object]) -> str:
    return hashlib.sha256("\n".join(map(str, parts)).encode(errors="replace")).hexdigest()


@dataclass(frozen=True)
class Previous:
    """The study's latest result."""

    # None once its files have been removed.
    folder: Path | None
    digest: str
    # The ids of the corrections that it holds.
    applied: tuple[int, ...] = ()


@dataclass(frozen=True)
class Request:
    # Of every part, oldest first.
    corrections: tuple[Correction, ...] = ()
    previous: Previous | None = None
    # Draw afresh, even where the previous result has contours for the same images.
    renew: bool = False
    # Some of the study's images have been removed for their age, so that the previous result may have more.
    partly_purged: bool = False
    # The result's folder is only rendered from, so it need not hold what a reader would correct it from.
    only_rendered: bool = False
    # A folder of masks, to be measured instead of what the networks would draw.
    contours: Path | None = None
    # The order of their labels, if it is not ours.
    labels: "LabelOrder | None" = None
    subject: Given = field(default_factory=Given)

    @property
    def previous_folder(self) -> Path | None:
        return self.previous.folder if self.previous else None


class Use(NamedTuple):
    """What a part made of a series of the study."""

    used: bool
    sentence: str


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What the exam needs to know of a part's measuring. Each part adds what it measured."""

    # The digests of the series that it was measured on.
    series: tuple[str, ...] = ()
    # Another digest of the first of those: a result that kept only some of its images has one of those alone.
    known_as: str | None = None
    # What a reader's mark on the result follows.
    contours: tuple[object, ...] = ()
    # Whatever else from the headers shows in the report.
    facts: tuple[object, ...] = ()
    # The ids of the corrections that stand, and what they come to.
    applied: tuple[int, ...] = ()
    changes: dict[str, Any] = field(default_factory=dict)
    # An author, and the words that complete "who …".
    credits: tuple[tuple[str, str], ...] = ()
    # Say whose work has stopped counting. Each asks for review.
    lapses: tuple[str, ...] = ()
    # A further part gives these: by series UID, and the worst that the headers admit of the pixels that it shows.
    uses: Mapping[str, Use] = field(default_factory=dict)
    history: PixelHistory = UNTOUCHED
    # Only the exam's first part gives these. Without an identity, nothing is stored or sent.
    identity: Identity | None = None
    looks_unfinished: bool = False
    # What a reader could choose instead: a key for each, and its name.
    alternatives: dict[str, str] = field(default_factory=dict)
    # If it measured nothing: what stands in place of its refusal when a further part has something to report.
    beside_others: "Findings | None" = None


Selection = TypeVar("Selection")
Drawing = TypeVar("Drawing")
Found = TypeVar("Found", bound=Findings)
Answer = TypeVar("Answer")


class Part(ABC, Generic[Selection, Drawing, Found]):
    """What only some parts can do is in `abilities`."""

    name: ClassVar[str]
    # As a sentence names it, such as "the long-axis views".
    title: ClassVar[str]
    # The parts whose drawings it starts from. They come before it in the registry.
    needs: ClassVar[tuple[str, ...]] = ()

    def __init__(self, settings: Settings, bundle: Path | None = None) -> None:
        """`bundle` is the exam's, and None stands for the shipped one."""
        self.settings, self.bundle = settings, bundle

    @property
    def catalogue(self) -> Mapping[str, Measurement]:
        return {}

    @property
    def backend_choice(self) -> Choice:
        return Choice(self.settings.analysis.backend, self.settings.analysis.threads, self.settings.engine_cache)

    def title_of(self, drawing: Drawing, digest: str) -> str:
        """Of one of its series."""
        return self.title

    def in_words(self, correction: Correction) -> list[str]:
        """What it does, for the reader who is about to send it."""
        return [f"redrew {self.title}"]

    @abstractmethod
    def select(self, inventory: "Inventory") -> Selection: ...

    @abstractmethod
    def draw(self, selection: Selection | None, examination: "Examination") -> Drawing | None:
        """Whatever is slow, unless the previous result has it. With no selection, that result is all there is."""

    @abstractmethod
    def measure(self, drawing: Drawing, examination: "Examination") -> Found:
        """Applies the corrections. It runs no network and touches no file, so the reading room can call it too."""

    @abstractmethod
    def present(self, findings: Found, report: Report) -> Report:
        """The report so far, with what this part has to say."""

    @abstractmethod
    def store(self, findings: Found, folder: Path, previous: Path | None) -> None:
        """Keeps what it is rendered and corrected from. It may share files with the `previous` version's folder."""

    @abstractmethod
    def load(self, folder: Path) -> Drawing | None:
        """Raises FileNotFoundError if the result has this part, and has kept too little to correct it."""


AnyPart = Part[Any, Any, Any]


@dataclass
class Examination:
    """One pass of an exam's parts over a study. Through it, each part sees the others' work."""

    parts: Mapping[str, AnyPart]
    request: Request
    drawings: dict[str, Any] = field(default_factory=dict)
    failed: set[str] = field(default_factory=set)
    _findings: dict[str, Any] = field(default_factory=dict, init=False)

    def corrections(self, part: str) -> list[Correction]:
        return [each for each in self.request.corrections if each.part == part]

    def after(self, more: Iterable[Correction]) -> "Examination":
        """The same drawings, with further corrections."""
        request = replace(self.request, corrections=(*self.request.corrections, *more))
        return Examination(self.parts, request, self.drawings, set(self.failed))

    def draw(self, name: str, select: Callable[[], Any]) -> None:
        part = self.parts[name]
        if all(needed in self.drawings for needed in part.needs):
            drawing = self._alone(name, lambda: part.draw(select(), self))
            self.drawings |= {} if drawing is None else {name: drawing}

    def findings(self, name: str) -> Any:
        """None if the exam lacks that part, or the part has failed."""
        if name not in self._findings and name in self.drawings:
            self._findings[name] = self._alone(name, lambda: self.parts[name].measure(self.drawings[name], self))
        return self._findings.get(name)

    def all_findings(self) -> dict[str, Any]:
        found = {name: findings for name in self.parts if (findings := self.findings(name))}
        (name, first), *others = found.items()
        if first.beside_others and (series := [digest for _, each in others for digest in each.series]):
            digest = (digest_of(series),)
            found[name] = replace(first.beside_others, series=digest, contours=digest)
        return found

    def _alone(self, name: str, work: Callable[[], Answer]) -> Answer | None:
        """No fault in a further part may cost the exam its first."""
        if name == next(iter(self.parts)):
            return work()
        try:
            return work()
        except Exception:
            log.exception("The part %s failed", name)
            self.failed.add(name)
            return None
