"""The caliper. A distance is an annotation on another part's images, and its label is the reader's name for it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from node.exams.correction import Correction, Standing, joined
from node.exams.distances.surfaces import DISTANCES, ON, Surface, surfaces_of
from node.exams.part import Examination, Findings, Part, digest_of
from pipeline.imaging.annotation import Annotation
from pipeline.report.model import DISTANCE_KEY, TITLES, Distance, Finding, Report, Section, Status

if TYPE_CHECKING:
    from node.exams.editor import Draft, Editor
    from pipeline.imaging.series import ImageSeries


@dataclass(frozen=True, kw_only=True)
class DistanceFindings(Findings):
    distances: tuple[Distance, ...]


class Distances(Part[None, tuple[()], DistanceFindings]):
    """It has no images and draws nothing. All that it knows is in its corrections."""

    name, title = DISTANCES, "the distances"

    def select(self, inventory: object) -> None:
        return None

    def draw(self, selection: None, examination: Examination) -> tuple[()]:
        return ()

    def measure(self, drawing: tuple[()], examination: Examination) -> DistanceFindings:
        corrections = examination.corrections(self.name)
        surfaces = surfaces_of(examination) if corrections else {}
        own = [each for each in corrections if each.digest in surfaces]
        standing = Standing.of(own)
        authors = dict.fromkeys(standing.made_by[place].author for place in standing.annotations)
        # Whoever measures on the images that have taken others' place has read what lapsed.
        last = {each.changes[ON]: each.digest for each in corrections}
        lapsed = [each for each in corrections if each not in own and last[each.changes[ON]] == each.digest]
        return DistanceFindings(
            distances=tuple(_measured(each, surfaces[each.digest]) for each in standing.annotations.values()),
            applied=tuple(each.id for each in own),
            changes={self.name: "measured"} if authors else {},
            credits=tuple((author, "used the caliper") for author in authors),
            lapses=tuple(_lapses(lapsed)),
        )

    def present(self, findings: DistanceFindings, report: Report) -> Report:
        if report.status is Status.REJECTED or not findings.distances:
            return report
        said = [Finding(key=each.key, text=each.sentence) for each in findings.distances]
        section = Section(key=DISTANCES, part=self.name, title=TITLES[DISTANCES], findings=said)
        return report.model_copy(update={"distances": list(findings.distances)}).with_section(section)

    def store(self, findings: DistanceFindings, folder: Path, previous: Path | None) -> None:
        """The report holds all that is rendered."""

    def load(self, folder: Path) -> tuple[()]:
        return ()

    def in_words(self, correction: Correction) -> list[str]:
        return ["used the caliper"]

    def prepare_to_edit(self) -> None:
        import node.exams.distances.room  # noqa: F401

    def can_open(self, folder: Path) -> bool:
        return True

    def series(self, drawing: Any) -> "dict[str, ImageSeries]":
        return {}

    def editor(self, examination: Examination, draft: "Draft", reader: str) -> "Editor":
        from node.exams.distances.room import CaliperEditor

        return CaliperEditor(examination, draft, reader)


def _measured(annotation: Annotation, surface: Surface) -> Distance:
    ((start, end),) = annotation.paths or ()
    phases, slices = surface.series.pixels.shape[:2]
    frame = [f"slice {annotation.slice}"] * (slices > 1) + [f"phase {annotation.phase}"] * (phases > 1)
    return Distance(
        key=f"{DISTANCE_KEY}{digest_of(annotation.place)[:8]}",
        label=annotation.label,
        length_mm=round(math.dist(start, end)),
        place=", ".join([surface.title, *frame]),
    )


def _lapses(corrections: Sequence[Correction]) -> Iterator[str]:
    standing = Standing.of(corrections)
    if who := joined(standing.made_by[place].author for place in standing.annotations):
        yield f"What {who} measured with the caliper has lapsed, because its images have changed or gone."
