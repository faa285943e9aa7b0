"""An exam's way from a study's images to one report, for the node, the reading room and `analyze` alike."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from config.settings import Settings
from dicom_io.identity import Identity
from dicom_io.pixel_history import PixelHistory
from dicom_io.write.publication import OutputKind, Publication
from node.exams.abilities import (
    Applies,
    Compares,
    Consults,
    Earlier,
    Editable,
    Exports,
    Follows,
    Readiness,
    Renders,
    TakesFiles,
    Warms,
)
from node.exams.correction import joined
from node.exams.part import AnyPart, Examination, Findings, Request, digest_of
from pipeline.catalogue import LeastChange, Measurement
from pipeline.exchange import Exchange
from pipeline.report.model import Report, Status
from pipeline.report.transcript import Figure, Passage, Transcript, transcribe

if TYPE_CHECKING:
    from dicom_io.study.inventory import Inventory
    from dicom_io.write.writer import Output
    from pipeline.report.blocks import Picture

# Every exam keeps what the headers said in this file, with whose study it is under "identity".
SOURCE_FILE = "source.json"
# The stack takes about as long to load as the other parts together.
LOADED_AT_ONCE = 2
# The parts that have objects or pages of their own, by name.
Further = Mapping[str, Renders]
Ability = TypeVar("Ability")


class Presentation:
    """How an exam's reports are shown and written."""

    # The measurements to show first.
    headline: tuple[str, ...] = ()
    # The further columns of the table that a cohort's page shows, if any case has them.
    also_at_a_glance: tuple[str, ...] = ()
    # The name, meaning and unit of each column that `labels` fills.
    label_columns: tuple[tuple[str, str, str], ...] = ()
    # For a reader whose study was not measured.
    what_to_send = ""

    def keys_with_margins(self) -> Collection[str]:
        return ()

    def labels(self, report: Any) -> dict[str, object]:
        """Columns of a table that are not measurements."""
        return {}

    def caveat(self, row: Mapping[str, Any]) -> str | None:
        """Why the numbers in a row of the table must not be taken as they stand."""
        return None

    def glimpses(self, folder: Path, report: Any) -> "list[Picture]":
        """The few small pictures by which a case is checked on a cohort's page."""
        return []

    def glimpse_key(self) -> dict[str, str]:
        """The inks of their outlines, by what each stands for."""
        return {}

    def keeps_contours(self, signed: Any, automatic: Any) -> bool:
        """Whether a reader left the first part's contours as its networks drew them."""
        return bool(signed.measurements == automatic.measurements)

    def opinions(self, report: Any) -> dict[str, str]:
        """Short statements to show beside the numbers, by their headings."""
        return {}

    def earlier_study(self, report: Any) -> str | None:
        """The comparison, in words."""
        return None

    def contradictions(self, typed: str, report: Any, catalogue: Mapping[str, Measurement]) -> list[str]:
        """Of the numbers in a reader's words, those that are not the report's."""
        return []

    def details(self, report: Any) -> list[str]:
        """Lines that a terminal prints under the verdict."""
        return []

    def passages(self, report: Any, catalogue: Mapping[str, Measurement]) -> list[Passage]:
        """For the transcript: what the report says outside its sections."""
        measured = (catalogue[key] for key in self.headline if key in report.measurements)
        return [Passage(title="Measurements", figures=[Figure.of(each, report) for each in measured])]

    def prepare(self, kinds: Collection[OutputKind]) -> None:
        """Loads what `render` needs for these."""

    def render(
        self, folder: Path, report: Any, publication: Publication, kinds: Collection[OutputKind], further: Further
    ) -> "list[Output]":
        return []

    def compared_further(
        self, report: Any, before: Any, day: date, followed: Sequence[tuple[Measurement, LeastChange]]
    ) -> Report:
        """With the further parts' numbers in its comparison."""
        return cast(Report, report)


@dataclass(frozen=True)
class ExamKind:
    # Also that of its section in the config, if it has one.
    name: str
    # An image of one of these classes starts a job. Several exams may name one class.
    sop_classes: Collection[str]
    parts: tuple[type[AnyPart], ...]
    report_type: type[Report]
    presentation: Presentation
    # A Secondary Capture of this modality starts a job too, so that the job can say why a picture is not read.
    captured_modality: str | None = None
    # Whether `Request.contours` means anything to it.
    takes_contours: bool = False


@dataclass(frozen=True)
class Basis:
    """Digests of what a result stands on. Corrections follow the first, and a mark the second."""

    # Of the first part's pixels and geometry, and never of patient data.
    digest: str = ""
    contours: str = ""
    # Of everything else that shows in the report: the headers, and the further parts' images.
    facts: str = ""

    @classmethod
    def of(cls, first: Findings, others: Sequence[Findings] = ()) -> "Basis":
        more = [each for findings in others for each in findings.contours]
        (own,) = first.contours or ("",)
        facts = [*first.facts, *(each for findings in others for each in (*findings.facts, *findings.series))]
        return cls(
            first.series[0] if first.series else "", digest_of([own, *more]) if more else str(own), digest_of(facts)
        )


@dataclass(frozen=True)
class Examined:
    """A report, and what the node needs in order to file it."""

    report: Report
    # None when the study holds nothing for this exam, so that nothing is stored or sent.
    identity: Identity | None = None
    basis: Basis = Basis()
    # The first part's images are those of the previous result.
    same_images: bool = False
    applied: tuple[int, ...] = ()
    changes: dict[str, Any] = field(default_factory=dict)
    looks_unfinished: bool = False
    alternatives: dict[str, str] = field(default_factory=dict)
    # How long each stage took, and what the inventory learnt of corrections by the PACS.
    seconds: dict[str, float] = field(default_factory=dict)
    replaced: frozenset[str] = frozenset()
    superseded: frozenset[str] = frozenset()


class Exam:
    def __init__(self, kind: ExamKind, settings: Settings, chosen_bundle: Path | None = None) -> None:
        self.kind, self.name, self.settings, self.chosen_bundle = kind, kind.name, settings, chosen_bundle
        self.report_type, self.presentation = kind.report_type, kind.presentation
        section = getattr(settings, kind.name, None)
        self.configured_bundle: Path | None = getattr(section, "bundle", None)
        # On the node. `cinenode analyze` runs every exam.
        self.enabled: bool = getattr(section, "enabled", True)
        self.parts = {part.name: part(settings, chosen_bundle or self.configured_bundle) for part in kind.parts}
        self.first = next(iter(self.parts.values()))
        self._able: dict[object, list[str]] = {}

    def having(self, ability: Callable[..., Ability]) -> dict[str, Ability]:
        """The parts that have it, by their names."""
        if ability not in self._able:
            # Matching a protocol takes a millisecond, and each edit asks a dozen times.
            self._able[ability] = [name for name, part in self.parts.items() if isinstance(part, cast(type, ability))]
        return {name: cast(Ability, self.parts[name]) for name in self._able[ability]}

    @cached_property
    def catalogue(self) -> Mapping[str, Measurement]:
        return {key: each for part in self.parts.values() for key, each in part.catalogue.items()}

    @property
    def editable(self) -> bool:
        return isinstance(self.first, Editable)

    def can_reopen(self, folder: Path) -> bool:
        """Whether a stored result holds enough to be corrected without the study's images."""
        return isinstance(self.first, Editable) and self.first.can_open(folder)

    def applies_to(self, inventory: "Inventory") -> bool:
        return any(part.applies_to(inventory) for part in self.having(Applies).values())

    def takes_file(self, source: Path) -> bool:
        return isinstance(self.first, TakesFiles) and self.first.takes_file(source)

    def warm(self, every_part: bool = True) -> Readiness:
        """Otherwise a further part is loaded when a study has it."""
        if logo := self.settings.results.logo:
            from pipeline.formats.pictures import read_logo

            # A site learns of a bad one as the node starts, and not from its first report.
            read_logo(logo)
        ready = [part.warm() for name, part in self.having(Warms).items() if every_part or name == self.first.name]
        first, *others = ready or [Readiness()]
        return replace(first, failures=(*first.failures, *(failure for each in others for failure in each.failures)))

    def examine(
        self, source: "Inventory | Path | None", request: Request, folder: Path, export_to: Path | None = None
    ) -> Examined:
        """From a study, from a file in a format of the first part's own, or from the previous result alone."""
        started = time.perf_counter()
        examination = self.draw(source, request)
        drawn = time.perf_counter()
        examined = self.report_on(examination)
        if examined.identity:
            self.store(examination, examined.report, folder)
        for name, part in self.having(Exports).items():
            if export_to and (findings := examination.findings(name)):
                part.export(findings, export_to)
        return replace(examined, seconds={"draw": drawn - started, "measure": time.perf_counter() - drawn})

    def draw(self, source: "Inventory | Path | None", request: Request) -> Examination:
        examination = Examination(self.parts, request)
        for name, part in self.parts.items():
            examination.draw(name, partial(_select, part, source))
        return examination

    def load(self, folder: Path) -> dict[str, Any]:
        """The drawings of a stored result."""
        # Most of the time goes to unpacking pixels, which leaves the interpreter free.
        with ThreadPoolExecutor(LOADED_AT_ONCE) as threads:
            drawings = threads.map(lambda part: part.load(folder), self.parts.values())
        return {name: drawing for name, drawing in zip(self.parts, drawings, strict=True) if drawing is not None}

    def report_on(self, examination: Examination) -> Examined:
        """Every report is built here, from the drawings and the corrections alone."""
        found = examination.all_findings()
        first, *others = found.values()
        report = self.report_type(status=Status.OK, reasons=[])
        for name, findings in found.items():
            report = _with_uses(self.parts[name].present(findings, report), name, findings)
        if report.status is not Status.REJECTED:
            report = report.with_corrections(_credited(each for part in found.values() for each in part.credits))
        report = report.with_reasons(*(lapse for part in found.values() for lapse in part.lapses))
        for name in (name for name in self.parts if name in examination.failed):
            report = _without(self.parts[name], examination, report)
        basis, previous = Basis.of(first, others), examination.request.previous
        return Examined(
            report,
            first.identity,
            basis,
            same_images=previous is not None and previous.digest in (basis.digest, first.known_as),
            applied=tuple(sorted(each for part in found.values() for each in part.applied)),
            changes={key: value for part in found.values() for key, value in part.changes.items()},
            looks_unfinished=any(part.looks_unfinished for part in found.values()),
            alternatives=first.alternatives,
        )

    def store(self, examination: Examination, report: Report, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        found = examination.all_findings()
        for name, findings in found.items():
            self.parts[name].store(findings, folder, examination.request.previous_folder)
        if len(found) > 1:
            _add_to_source(folder, further_history=asdict(PixelHistory.worst(each.history for each in found.values())))
        report.write(folder)

    def compare(self, report: Report, earlier: Earlier | None) -> Report:
        for part in self.having(Compares).values():
            report = part.compare(report, earlier)
        if earlier is None or not (followers := self.having(Follows)):
            return report
        before = self.report_type.model_validate(earlier.document)
        followed = [(self.catalogue[key], least) for key, least in _in_both(followers, report, before).items()]
        return self.presentation.compared_further(report, before, earlier.study_date, followed)

    def transcript(self, report: Report, typed: str = "") -> Transcript:
        return transcribe(report, self.catalogue, self.presentation.passages(report, self.catalogue), typed)

    def followed(self, report: Report, beside: Report) -> dict[str, float]:
        """Those of its measurements that mean the same as they do in the other report."""
        own = {key: value for part in self.having(Compares).values() for key, value in part.followed(report).items()}
        further = (key for part in self.having(Follows).values() for key in part.follows(beside, report))
        return own | {key: report.measurements[key] for key in further if key in report.measurements}

    def urgent(self, report: Report) -> str | None:
        return next(filter(None, (part.urgent(report) for part in self.having(Compares).values())), None)

    def ask_llm(self, report: Report) -> tuple[Report, list[Exchange]]:
        return self.first.ask_llm(report) if isinstance(self.first, Consults) else (report, [])

    def render(
        self, folder: Path, report: Report, publication: Publication, kinds: Collection[OutputKind]
    ) -> "list[Output]":
        site = self.settings.results
        of_the_site = site.model_dump(include={"paper", "organization", "letterhead", "logo"})
        publication = replace(publication, catalogue=self.catalogue, **of_the_site)
        return self.presentation.render(folder, report, publication, kinds, self.having(Renders))


Exams = dict[str, Exam]


def _select(part: AnyPart, source: "Inventory | Path | None") -> Any:
    if isinstance(source, Path):
        return part.select_file(source) if isinstance(part, TakesFiles) else None
    return part.select(source) if source else None


def _in_both(followers: Mapping[str, Follows], report: Report, before: Report) -> dict[str, LeastChange]:
    offered = (item for part in followers.values() for item in part.follows(report, before).items())
    return {key: least for key, least in offered if key in report.measurements and key in before.measurements}


def _with_uses(report: Report, part: str, findings: Findings) -> Report:
    """A series of the first part's stays its own, whatever else it holds."""
    series = [
        each.model_copy(update={"used": use.used, "reason": use.sentence, "part": part})
        if (use := findings.uses.get(each.uid)) and (not each.used or each.part == part)
        else each
        for each in report.series
    ]
    return report.model_copy(update={"series": series})


def _credited(credits: Iterable[tuple[str, str]]) -> list[str]:
    by_author = defaultdict(list)
    for author, words in credits:
        by_author[author].append(words)
    return [f"Reissued by {author}, who {'; '.join(made)}." for author, made in by_author.items()]


def _without(failed: AnyPart, examination: Examination, report: Report) -> Report:
    note = f"{failed.title[0].upper()}{failed.title[1:]} could not be analysed, because of an internal error."
    report = report.model_copy(update={"notes": [*report.notes, note]})
    authors = joined(each.author for each in examination.corrections(failed.name))
    return report.with_reasons(f"What {authors} drew on {failed.title} is not counted.") if authors else report


def identity_in(folder: Path) -> dict[str, Any]:
    return dict(json.loads((folder / SOURCE_FILE).read_bytes())["identity"])


def file_under(identity: Identity, folder: Path) -> None:
    """Whatever is rendered from this folder then has that identity."""
    _add_to_source(folder, identity=identity.model_dump(mode="json"))


def _add_to_source(folder: Path, **keys: object) -> None:
    path = folder / SOURCE_FILE
    source = json.loads(path.read_bytes()) if path.exists() else {}
    path.write_text(json.dumps(source | keys), encoding="utf-8")
