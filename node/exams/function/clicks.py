"""Answers a reader's clicks on the stack with the mending network."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from node.exams import gestures
from node.exams.canvas import annotation_of
from node.exams.correction import InvalidChange
from node.exams.function.borders import POOLS, VENTRICLES, Border, Image
from node.exams.function.files import FUNCTION
from node.exams.gestures import Answer, Gesture
from pipeline.cine.mending.manifest import is_shipped
from pipeline.cine.mending.mender import Click, Mender
from pipeline.cine.mending.taking_in import click_to_take_in
from pipeline.errors import UserError
from pipeline.imaging.annotation import CanvasId
from pipeline.imaging.arrays import Labels
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.imaging.outlines import outlines_of
from pipeline.imaging.series import ImageSeries
from pipeline.inference.selection import Choice

NOT_INSTALLED = "The network that mends a contour from clicks is not installed."

log = logging.getLogger(__name__)
# Each reader's request has a thread of its own, and a loaded network takes one batch at a time.
_ONE_AT_A_TIME = threading.Lock()
_loaded = cache(Mender.load)


@dataclass(frozen=True)
class Mending:
    """It runs in the node's own process, so that a click never waits behind a study."""

    # None stands for the shipped one.
    bundle: Path | None
    choice: Choice

    @classmethod
    def beside_studies(cls, bundle: Path | None, choice: Choice) -> "Mending":
        """One core is quick enough, so the GPU is left to the workers, which can be killed, unless it is asked for."""
        backend = "openvino" if choice.backend == "auto" else choice.backend
        return cls(bundle, replace(choice, backend=backend, threads=1))

    @property
    def is_installed(self) -> bool:
        """The shipped weights may have been removed, which their terms can call for."""
        return self.bundle is not None or is_shipped()

    def mender(self) -> Mender:
        if not self.is_installed:
            raise UserError(NOT_INSTALLED)
        with _ONE_AT_A_TIME:
            return _loaded(self.bundle, self.choice)

    def warm(self) -> None:
        if self.is_installed:
            try:
                self.mender()
            except UserError as fault:
                log.error("The mending network FAILED and is not used: %s", fault)

    def answer(self, gesture: Gesture, series: ImageSeries, contours: Contours) -> Answer:
        """`contours` are as the draft leaves them. Raises InvalidChange."""
        if gesture.group not in VENTRICLES:
            raise InvalidChange(f"group: It should be one of {', '.join(VENTRICLES)}.")
        if gesture.phase - 1 not in contours.phases:
            raise InvalidChange(f"Phase {gesture.phase} is neither ED nor ES, so no contour on it can count.")
        image = Phase(contours.phases.index(gesture.phase - 1)), gesture.slice - 1
        try:
            labels = self._mended(series, contours, image, _clicks_in(gesture, contours, image))
        except UserError as refusal:
            raise InvalidChange(str(refusal)) from None
        before, frame = contours.labels[image], (CanvasId(FUNCTION, gesture.digest), gesture.phase, gesture.slice)
        if np.array_equal(labels, before):
            return Answer(annotations=(), words="That changes nothing.")
        annotations = tuple(
            annotation_of(*frame, border.value, outlines_of(border.region(labels), series.geometry.pixel_mm))
            for border in VENTRICLES[gesture.group]
        )
        return Answer(annotations=annotations, words=_in_words(gesture.group, before, labels, contours))

    def _mended(self, series: ImageSeries, contours: Contours, image: Image, clicks: Sequence[Click]) -> Labels:
        mender, (phase, index) = self.mender(), image
        with _ONE_AT_A_TIME:
            stack = series.pixels[contours.phases[phase]]
            return mender.mend(stack, index, contours.labels[image], series.geometry.pixel_mm, clicks)


def _clicks_in(gesture: Gesture, contours: Contours, image: Image) -> list[Click]:
    pool, (row_mm, column_mm) = POOLS[gesture.group], contours.geometry.pixel_mm

    def on_the_grid(click: gestures.Click) -> Click:
        row, column = int(click.at[1] // row_mm), int(click.at[0] // column_mm)
        # "This is not LV" means whichever of its cavity and its wall is drawn there. An earlier one may have left wall.
        is_on_wall = click is gesture.clicks[-1] and contours.labels[image][row, column] == Structure.MYOCARDIUM
        is_wall = click.label == Border.EPI and contours.areas_mm2(pool)[image] if click.inside else is_on_wall
        return Click(row, column, Structure.MYOCARDIUM if is_wall and pool is Structure.LV else pool, click.inside)

    return list(map(on_the_grid, gesture.clicks)) or [click_to_take_in(contours, *image, pool)]


def _in_words(ventricle: str, before: Labels, after: Labels, contours: Contours) -> str:
    was, now = (round((each == POOLS[ventricle]).sum() * contours.geometry.pixel_area_mm2) for each in (before, after))
    if not now:
        return f"The {ventricle} is taken out."
    if not was:
        return f"The {ventricle} is drawn, with a cavity of {now} mm²."
    return f"The {ventricle} is redrawn. Its cavity was {was} mm², and is now {now} mm²."
