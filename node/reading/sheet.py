"""The API's `sheet`: the canvases in the shorter form that callers other than the page are given."""

from collections.abc import Sequence
from typing import Any

from node.exams.canvas import Canvas
from node.reading.messages import Scene
from pipeline.imaging.annotation import Annotation

OF_A_CINE = {"source", "digest", "phases", "rows", "columns", "pixel_mm", "frame_interval_ms", "windows"}


def sheet_of(scene: Scene) -> dict[str, Any]:
    stack, *others = scene.canvases
    slices = range(1, stack.slices + 1)
    return _cine(stack) | {
        "key": scene.key,
        "conclusion": scene.conclusion,
        "slices": stack.slices,
        "base_first": stack.copies_from == 1,
        "recorded": {field.key: field.automatic for field in scene.fields if not field.redraws},
        "images": [[_image(stack, each.phase, number) for number in slices] for each in stack.key_phases],
        "views": [_view(canvas) for canvas in others if canvas.part == "long_axis"],
    }


def _cine(canvas: Canvas) -> dict[str, Any]:
    measured = [each.phase for each in canvas.key_phases]
    return canvas.model_dump(include=OF_A_CINE) | {"measured_phases": measured, "heart_mm": canvas.focus.model_dump()}


def _image(canvas: Canvas, phase: int, number: int) -> dict[str, Any]:
    def here(annotations: Sequence[Annotation]) -> dict[str, Any]:
        return {each.label: each.paths for each in annotations if (each.phase, each.slice) == (phase, number)}

    nothing = {label.name: () for label in canvas.labels}
    automatic, mended, guess = nothing | here(canvas.automatic), here(canvas.mended), here(canvas.guesses)
    return {
        "start": automatic | mended,
        "automatic": automatic if mended else None,
        "guess": nothing | guess if guess else None,
    }


def _view(canvas: Canvas) -> dict[str, Any]:
    lines = {each.phase: each.paths[0] for each in canvas.automatic if each.paths}
    return _cine(canvas) | {
        "name": canvas.name,
        "takes": [label.name for label in canvas.labels],
        "atrial_phase": next((label.phase for label in canvas.labels if label.suggested), None),
        "axis": canvas.axis,
        "crossings": canvas.crossings and canvas.crossings.lines,
        "automatic": [lines.get(phase, ()) for phase in range(1, canvas.phases + 1)],
        "start": [
            {"what": each.label, "phase": each.phase, "points": each.paths[0]} for each in canvas.mended if each.paths
        ],
    }
