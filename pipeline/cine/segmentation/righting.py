"""Shows the networks a heart the usual way round, whatever its header says, so that it gives the same volumes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.cine.segmented import Segmented
from pipeline.imaging.contours import Contours
from pipeline.imaging.geometry import Geometry, Placement, Turn, apical_normal
from pipeline.imaging.lie import Lie
from pipeline.imaging.series import ImageSeries
from pipeline.imaging.window import Window


def segment_righted(cine: ImageSeries, segment: Callable[[ImageSeries], Segmented]) -> Segmented:
    """Only contours show how a heart lies, so one that lies oddly is segmented twice. The result is on its own grid."""
    segmented = segment(cine)
    if not (placement := cine.geometry.placement) or not (lie := segmented.contours.odd_lie):
        return segmented
    righting = _Righting.of(placement, lie)
    righted = replace(cine, pixels=righting.apply(cine.pixels), geometry=Geometry.placed(righting.usual))
    found = segment(righted)
    contours = replace(found.contours, geometry=cine.geometry, labels=righting.undo(found.contours.labels))
    cycle, doubts = found.cycle, found.doubts
    if cycle:
        window = righting.undo_window(cycle.window, righted.pixels.shape[2:])
        cycle = replace(cycle, window=window, labels=righting.undo(cycle.labels))
    if doubts:
        by_slice = {name: each[:, righting.order] for name, each in vars(doubts).items() if np.ndim(each)}
        doubts = replace(doubts, **by_slice)
    return replace(found, contours=contours, cycle=cycle, doubts=doubts)


def righted_view(view: ImageSeries, stack: Contours) -> ImageSeries:
    """Only its arrays are turned: it lies where its header says, as the stack does."""
    if not (placement := view.geometry.placement) or not stack.odd_lie:
        return view
    turn = Turn.standardising(*stack.as_usual(np.reshape(placement.orientation, (2, 3))))
    geometry = Geometry.placed(replace(placement, turn=turn))
    return replace(
        view, pixels=geometry.from_scanner_grid(view.geometry.on_scanner_grid(view.pixels)), geometry=geometry
    )


@dataclass(frozen=True)
class _Righting:
    stated: Placement
    usual: Placement
    order: slice

    @classmethod
    def of(cls, stated: Placement, lie: Lie) -> "_Righting":
        across, down = np.reshape(stated.orientation, (2, 3)) @ lie.to_usual.T
        origins = np.array(stated.origins) @ lie.to_usual.T
        order = slice(None, None, 1 if (origins[-1] - origins[0]) @ apical_normal(across, down) > 0 else -1)
        usual = replace(
            stated,
            origins=tuple(map(tuple, origins[order])),
            orientation=(*across, *down),
            turn=Turn.standardising(across, down),
        )
        return cls(stated, usual, order)

    def apply(self, volumes: NDArray[Any]) -> NDArray[Any]:
        return np.ascontiguousarray(self.usual.turn.apply(self.stated.turn.undo(volumes[:, self.order])))

    def undo(self, volumes: NDArray[Any]) -> NDArray[Any]:
        return np.ascontiguousarray(self.stated.turn.apply(self.usual.turn.undo(volumes[:, self.order])))

    def undo_window(self, window: Window, shape: tuple[int, ...]) -> Window:
        usual, stated = self.usual.turn, self.stated.turn

        def mirrored(place: NDArray[Any], turn: Turn, size: NDArray[Any]) -> NDArray[Any]:
            return np.where((turn.flip_rows, turn.flip_columns), size - 1 - place, place)

        axes, size = slice(None, None, 1 if usual.transpose == stated.transpose else -1), np.array(shape)
        row, column = mirrored(mirrored(np.array(window.centre), usual, size)[axes], stated, size[axes]).tolist()
        (row_step, column_step), (rows, columns) = np.array(window.step)[axes], np.array(window.shape)[axes]
        return Window((row, column), (float(row_step), float(column_step)), (int(rows), int(columns)))
