"""Keeps a result's long-axis views beside it, so that they can be drawn and mended after the study has gone."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel, TypeAdapter

from pipeline.cine.atria.tracings import Point, Tracing
from pipeline.cine.long_axis.summary import ViewKind
from pipeline.cine.long_axis.view import BACK, Direction, View
from pipeline.formats.pixels import load_pixels, save_pixels
from pipeline.imaging.geometry import Geometry
from pipeline.imaging.series import ImageSeries, Times

VIEWS_FILE = "long_axis.json"


class _Stored(BaseModel):
    """A view without its pixels."""

    geometry: Geometry
    times: Times
    digest: str
    kind: ViewKind
    series_number: int | None
    automatic: list[list[Point] | None]
    phases: tuple[int, int]
    shift_mm: tuple[float, float, float]
    off_apex_mm: float | None
    bundle: str | None
    tracings: tuple[Tracing, ...]
    back: Direction = BACK


_AS_THEY_ARE = _Stored.model_fields.keys() - {"geometry", "times", "automatic"}
_FILE = TypeAdapter(list[_Stored])


def save_views(views: Sequence[View], folder: Path, previous: Path | None = None) -> None:
    """Pixels that the `previous` version holds too are shared with it."""
    if not views:
        return
    stored = []
    for view in views:
        fields = {name: getattr(view, name) for name in _AS_THEY_ARE}
        borders = [None if border is None else border.tolist() for border in view.automatic]
        stored.append(_Stored(geometry=view.series.geometry, times=view.series.times, automatic=borders, **fields))
        name = _pixels_file(view.digest)
        save_pixels(view.series.pixels, folder / name, previous / name if previous else None)
    (folder / VIEWS_FILE).write_bytes(_FILE.dump_json(stored))


def load_views(folder: Path) -> tuple[View, ...]:
    if not (folder / VIEWS_FILE).exists():
        return ()
    return tuple(
        View(
            series=ImageSeries(load_pixels(folder / _pixels_file(each.digest)), each.geometry, each.times),
            automatic=tuple(None if border is None else np.array(border) for border in each.automatic),
            **{name: getattr(each, name) for name in _AS_THEY_ARE},
        )
        for each in _FILE.validate_json((folder / VIEWS_FILE).read_bytes())
    )


def _pixels_file(digest: str) -> str:
    return f"long_axis_{digest[:16]}.packed"
