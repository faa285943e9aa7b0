"""What a draft measures with the caliper."""

import math

from node.exams.canvas import Caliper
from node.exams.correction import Correction, InvalidChange, Standing
from node.exams.distances.surfaces import DISTANCES, ON, Surface, surfaces_of
from node.exams.editor import Draft, Editor, check_frame
from node.exams.part import Examination
from pipeline.imaging.annotation import Annotation

# Less would be reported as 0 mm.
SHORTEST_MM = 0.9


class CaliperEditor(Editor):
    def __init__(self, examination: Examination, draft: Draft, reader: str) -> None:
        surfaces = surfaces_of(examination)
        self.digests = tuple(surfaces)
        self.standing = Standing.of(each for each in examination.corrections(DISTANCES) if each.digest in surfaces)
        # One with no name is only the reader's note.
        named = {each.place: each for each in draft.annotations if each.part == DISTANCES and each.label.strip()}
        if any(not each.digest for each in named.values()):
            raise InvalidChange("digest: A distance needs that of its images.")
        corrections = []
        for digest, surface in surfaces.items():
            own = [_checked(each, surface) for each in named.values() if each.digest == digest]
            if new := self.standing.news_in(own):
                corrections.append(Correction(DISTANCES, digest, reader, {ON: surface.title}, new))
        self.corrections = corrections

    @property
    def canvases_key(self) -> object:
        return self.caliper()

    def caliper(self) -> Caliper:
        return Caliper(part=DISTANCES, digests=self.digests, standing=tuple(self.standing.annotations.values()))


def _checked(annotation: Annotation, surface: Surface) -> Annotation:
    """Raises InvalidChange."""
    check_frame(annotation, surface.series, "series")
    if any(letter < " " or "\x7f" <= letter <= "\x9f" for letter in annotation.label):
        raise InvalidChange("label: A distance's name is one line of text.")
    if annotation.paths is None:
        return annotation
    if [len(path) for path in annotation.paths] != [2] or math.dist(*annotation.paths[0]) < SHORTEST_MM:
        raise InvalidChange("paths: A distance has one path of two points, which are 1 mm or more apart.")
    rows, columns = surface.series.pixels.shape[2:]
    row_mm, column_mm = surface.series.geometry.pixel_mm
    if not all(0 <= x <= columns * column_mm and 0 <= y <= rows * row_mm for x, y in annotation.paths[0]):
        raise InvalidChange("paths: An end of a distance lies outside the image.")
    return annotation
