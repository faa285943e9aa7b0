"""The reading room for the reader that `cinenode evaluate mending` simulates. This stands in for the page alone."""

from collections import defaultdict

from dicom_io.identity import Identity
from dicom_io.write.cine.stored import CineSource
from node.exams import gestures
from node.exams.editor import Draft
from node.exams.function.clicks import Mending
from node.exams.function.contouring import Contoured
from node.exams.function.files import FUNCTION
from node.exams.function.room import StackEditor
from node.exams.function.selection import CineInput
from node.exams.function.stack import DrawnStack
from node.exams.part import Examination, Request
from pipeline.cine.mending.mender import Click
from pipeline.cine.segmented import AS_FOUND, Segmented
from pipeline.imaging.annotation import Annotation, Place
from pipeline.imaging.arrays import Labels
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.imaging.series import ImageSeries


class SimulatedRoom:
    def __init__(self, mending: Mending, series: ImageSeries, automatic: Contours) -> None:
        cine = CineInput(series, CineSource(identity=Identity.nobody()))
        stack = DrawnStack(cine, Contoured(AS_FOUND, Segmented(automatic)))
        self._mending, self._examination = mending, Examination({}, Request(), {FUNCTION: stack})
        self._drawn: dict[Place, Annotation] = {}
        self._clicks: dict[tuple[Phase, int, str], list[gestures.Click]] = defaultdict(list)
        self._editor = self._on_the_draft()

    @property
    def labels(self) -> Labels:
        return self._editor.after.labels

    def click(self, phase: Phase, index: int, click: Click) -> None:
        contours, group = self._editor.after, "RV" if click.structure is Structure.RV else "LV"
        row_mm, column_mm = contours.geometry.pixel_mm
        made = self._clicks[phase, index, group]
        made.append(
            gestures.Click(at=((click.column + 0.5) * column_mm, (click.row + 0.5) * row_mm), inside=click.inside)
        )
        gesture = gestures.Gesture(
            part=FUNCTION,
            digest=self._editor.digest,
            phase=contours.phases[phase] + 1,
            slice=index + 1,
            group=group,
            clicks=tuple(made[-gestures.MAX_CLICKS :]),
        )
        self._drawn |= {each.place: each for each in self._editor.answer(gesture).annotations}
        self._editor = self._on_the_draft()

    def _on_the_draft(self) -> StackEditor:
        draft = Draft.read({"annotations": [each.model_dump() for each in self._drawn.values()]})
        return StackEditor(self._examination, draft, "a simulated reader", self._mending)
