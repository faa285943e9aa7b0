"""What is kept beside a cine result so that it can be corrected for as long as the result is, images or none."""

import io
from dataclasses import asdict
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from dicom_io.write.cine.stored import StoredCine
from node.exams.cine.files import AUTOMATIC_FILE, SERIES_FILE
from node.exams.cine.selection import CineInput, CineSelection, Option, partial_fingerprint
from node.exams.interface import Basis, digest
from pipeline.cine.segmented import ChosenPhases, Cycle, Doubts, Segmented
from pipeline.formats.pixels import load_pixels, save_pixels
from pipeline.imaging.arrays import Labels
from pipeline.imaging.contours import Contours, DrawnBy
from pipeline.imaging.geometry import Geometry
from pipeline.imaging.series import ImageSeries
from pipeline.imaging.window import Window
from pipeline.report.model import Software

# The headers' word on the patient's size and heart rate shows in these.
FROM_HEADERS = ("bsa_m2", "bmi_kg_m2", "heart_rate_bpm")


class _About(BaseModel):
    """The part of the networks' work that is not an array."""

    asked: ChosenPhases
    phases: tuple[int, ...]
    software: Software | None
    window: Window | None


def keep_series(folder: Path, series: ImageSeries, same_as: Path | None) -> None:
    save_pixels(series.pixels, folder / SERIES_FILE, same_as / SERIES_FILE if same_as else None)


def kept_input(folder: Path, stored: StoredCine) -> CineInput:
    if stored.views is None:
        raise FileNotFoundError(folder / SERIES_FILE)
    pixels = load_pixels(folder / SERIES_FILE)
    return CineInput(ImageSeries(pixels, stored.views.geometry, stored.source.times), stored.source)


def reopen(folder: Path) -> CineSelection:
    stored = StoredCine.load(folder)
    return CineSelection([Option(lambda: kept_input(folder, stored))], series=stored.result.series)


def keep_automatic(folder: Path, segmented: Segmented, asked: ChosenPhases) -> None:
    cycle, contours = segmented.cycle, segmented.contours
    about = _About(
        asked=asked, phases=contours.phases, software=segmented.software, window=cycle.window if cycle else None
    )
    arrays = {"about": np.array(about.model_dump_json()), "labels": contours.labels}
    if cycle:
        arrays |= {"cycle_labels": cycle.labels, "lv_ml": cycle.lv_ml, "rv_ml": cycle.rv_ml}
    if segmented.doubts:
        arrays |= {f"doubts.{name}": np.asarray(value) for name, value in asdict(segmented.doubts).items()}
    np.savez_compressed(folder / AUTOMATIC_FILE, allow_pickle=False, **arrays)


def kept_phases(folder: Path) -> ChosenPhases:
    """Those that the networks were asked for."""
    with np.load(folder / AUTOMATIC_FILE) as kept:
        return _About.model_validate_json(str(kept["about"])).asked


def kept_automatic(folder: Path, geometry: Geometry, asked: ChosenPhases) -> Segmented | None:
    """What the networks drew for a stored result, if they were asked for the same phases."""
    if not (folder / AUTOMATIC_FILE).exists():
        return None
    with np.load(folder / AUTOMATIC_FILE) as kept:
        about = _About.model_validate_json(str(kept["about"]))
        if about.asked != asked:
            return None
        cycle = Cycle(about.window, kept["cycle_labels"], kept["lv_ml"], kept["rv_ml"]) if about.window else None
        doubts = {name.removeprefix("doubts."): kept[name][()] for name in kept if name.startswith("doubts.")}
        contours = Contours(geometry, kept["labels"], about.phases, DrawnBy.BUNDLE)
    return Segmented(contours, cycle, Doubts(**doubts) if doubts else None, about.software)


def pack_labels(by_phase: dict[int, Labels], drawn_by: DrawnBy) -> bytes:
    """A correction's labels: a whole volume for each phase of the series that it touches, counting from 0."""
    buffer = io.BytesIO()
    np.savez_compressed(
        buffer, phases=list(by_phase), labels=np.stack(list(by_phase.values())), drawn_by=drawn_by.value
    )
    return buffer.getvalue()


def unpack_labels(packed: bytes) -> tuple[dict[int, Labels], DrawnBy]:
    with np.load(io.BytesIO(packed)) as kept:
        return dict(zip(kept["phases"].tolist(), kept["labels"], strict=True)), DrawnBy(str(kept["drawn_by"]))


def basis_of(stored: StoredCine, fingerprint: str | None) -> Basis:
    """Without the `fingerprint` of the whole series, its ED and ES images stand for it."""
    result, source, views = stored.result, stored.source, stored.views
    interval = result.stack and result.stack.frame_interval_ms
    headers = [source.identity.as_filed, *map(result.measurements.get, FROM_HEADERS), interval]
    referred_to = [image.sop_uid for phase in source.images for image in phase]
    facts = digest([*headers, *referred_to, *source.reasons, *(view.digest for view in stored.long_axis)])
    if views is None:
        return Basis(digest(result.reasons), digest(result.reasons), facts)
    images = fingerprint or partial_fingerprint(ImageSeries(views.images, views.geometry), views.contours.phases)
    # A mark comes off when the contours that it was given for are mended, in whichever view.
    mended = [
        (view.digest, at, line.tolist()) for view in stored.long_axis for at, line in sorted(view.redrawn.items())
    ]
    return Basis(images, digest([views.contours.digest(), *mended]) if mended else views.contours.digest(), facts)
