"""A part whose drawing is nothing but annotations. It has only to choose its images, annotate them and measure."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

from pydantic import BaseModel, TypeAdapter

from node.exams.canvas import Canvas, Label
from node.exams.correction import Correction, Standing, joined
from node.exams.editor import Draft, Editor, check_frame
from node.exams.part import Examination, Findings, Part
from pipeline.formats.pixels import load_pixels, save_pixels
from pipeline.imaging.annotation import Annotation
from pipeline.imaging.geometry import Geometry
from pipeline.imaging.series import ImageSeries, Times
from pipeline.report.model import Finding, Quoted, Report, Section, Status


@dataclass(frozen=True, eq=False)
class Sketch:
    series: ImageSeries
    digest: str
    annotations: tuple[Annotation, ...]

    def corrected(self, standing: Standing) -> "Sketch":
        own = {place: each for place, each in standing.annotations.items() if place.digest == self.digest}
        return replace(self, annotations=tuple(({each.place: each for each in self.annotations} | own).values()))


@dataclass(frozen=True, kw_only=True)
class SketchFindings(Findings):
    automatic: Sequence[Sketch]
    values: dict[str, float] = field(default_factory=dict)


class _Stored(BaseModel):
    digest: str
    geometry: Geometry
    times: Times
    annotations: tuple[Annotation, ...]


_FILE = TypeAdapter(list[_Stored])


class SketchedPart(Part[Sequence[ImageSeries], Sequence[Sketch], SketchFindings]):
    labels: ClassVar[Sequence[Label]]

    @abstractmethod
    def annotate(self, series: ImageSeries, digest: str) -> Sequence[Annotation]: ...

    @abstractmethod
    def quantify(self, sketches: Sequence[Sketch]) -> dict[str, float]:
        """By the keys of its catalogue."""

    def sentences(self, values: Mapping[str, float]) -> list[str]:
        return []

    def canvas(self, sketch: Sketch) -> Canvas:
        return Canvas.of(self.name, sketch.series, self.heading, self.labels, sketch.annotations, digest=sketch.digest)

    @property
    def heading(self) -> str:
        title = self.title.removeprefix("the ")
        return title[0].upper() + title[1:]

    def draw(self, selection: Sequence[ImageSeries] | None, examination: Examination) -> Sequence[Sketch] | None:
        request = examination.request
        kept = (request.previous_folder and self.load(request.previous_folder)) or []
        known = {} if request.renew else {each.digest: each for each in kept}
        # The node removes a study's images long before its result, and a PACS may send a part of them again.
        found = {each.digest(): each for each in selection or (sketch.series for sketch in kept)}
        return [
            known.get(key) or Sketch(each, key, tuple(self.annotate(each, key))) for key, each in found.items()
        ] or None

    def measure(self, drawing: Sequence[Sketch], examination: Examination) -> SketchFindings:
        digests, corrections = tuple(each.digest for each in drawing), examination.corrections(self.name)
        own = [each for each in corrections if each.digest in digests]
        # Whoever corrects a result has read what lapsed before it.
        lapsed = corrections[corrections.index(own[-1]) + 1 :] if own else corrections
        standing = Standing.of(own)
        authors = dict.fromkeys(standing.made_by[place].author for place in standing.annotations)
        who = joined(each.author for each in lapsed)
        values = self.quantify([each.corrected(standing) for each in drawing])
        return SketchFindings(
            automatic=drawing,
            values={key: self.catalogue[key].rounded(value) for key, value in values.items()},
            series=digests,
            contours=tuple(each.model_dump_json() for each in standing.annotations.values()),
            applied=tuple(each.id for each in own),
            changes={self.name: "redrawn"} if authors else {},
            credits=tuple((author, f"redrew {self.title}") for author in authors),
            lapses=(f"What {who} drew on {self.title} has lapsed, because its images have changed.",) if who else (),
        )

    def present(self, findings: SketchFindings, report: Report) -> Report:
        if report.status is Status.REJECTED:
            return report
        values, catalogue = findings.values, self.catalogue
        numbers = [Quoted(key=key, name=catalogue[key].short, text=catalogue[key].text(values[key])) for key in values]
        said = [Finding(key=f"{self.name}_{place}", text=text) for place, text in enumerate(self.sentences(values), 1)]
        section = Section(key=self.name, part=self.name, title=self.heading, numbers=numbers, findings=said)
        return report.model_copy(update={"measurements": report.measurements | values}).with_section(section)

    def store(self, findings: SketchFindings, folder: Path, previous: Path | None) -> None:
        stored = []
        for each in findings.automatic:
            series, name = each.series, self._pixels_file(each.digest)
            save_pixels(series.pixels, folder / name, previous / name if previous else None)
            stored.append(
                _Stored(digest=each.digest, geometry=series.geometry, times=series.times, annotations=each.annotations)
            )
        (folder / f"{self.name}.json").write_bytes(_FILE.dump_json(stored))

    def load(self, folder: Path) -> Sequence[Sketch] | None:
        if not (path := folder / f"{self.name}.json").exists():
            return None
        return [
            Sketch(
                ImageSeries(load_pixels(folder / self._pixels_file(each.digest)), each.geometry, each.times),
                each.digest,
                each.annotations,
            )
            for each in _FILE.validate_json(path.read_bytes())
        ]

    def _pixels_file(self, digest: str) -> str:
        return f"{self.name}_{digest[:16]}.packed"

    def prepare_to_edit(self) -> None:
        """It needs nothing more."""

    def can_open(self, folder: Path) -> bool:
        return (folder / f"{self.name}.json").exists()

    def series(self, drawing: Sequence[Sketch]) -> dict[str, ImageSeries]:
        return {each.digest: each.series for each in drawing}

    def editor(self, examination: Examination, draft: Draft, reader: str) -> Editor:
        return SketchEditor(self, examination, draft, reader)


class SketchEditor(Editor):
    def __init__(self, part: SketchedPart, examination: Examination, draft: Draft, reader: str) -> None:
        self.part, self.sketches = part, examination.drawings[part.name]
        self.standing = Standing.of(examination.corrections(part.name))
        wanted = draft.of(part.name, {label.name: label.shape for label in part.labels})
        corrections = []
        for sketch in self.sketches:
            own = [each for each in wanted if each.digest == sketch.digest]
            for each in own:
                check_frame(each, sketch.series, "series")
            if new := self.standing.news_in(own):
                corrections.append(Correction(part.name, sketch.digest, reader, {part.name: "redrawn"}, new))
        self.corrections = corrections

    @property
    def canvases_key(self) -> object:
        return [each.digest for each in self.sketches], self.standing.annotations

    def canvases(self) -> list[Canvas]:
        earlier = self.standing.annotations.values()
        return [
            self.part.canvas(sketch).model_copy(
                update={"mended": tuple(each for each in earlier if each.digest == sketch.digest)}
            )
            for sketch in self.sketches
        ]
