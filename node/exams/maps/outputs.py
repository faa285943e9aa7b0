"""What is written of the maps. The report says which of them, and the folder only lends their pixels."""

from dataclasses import replace
from pathlib import Path

from dicom_io.write.further import Written
from dicom_io.write.maps.parametric_map import parametric_map
from dicom_io.write.maps.report import map_groups
from dicom_io.write.writer import Writer
from node.exams.maps.drawing import DrawnMap, DrawnMaps, load
from pipeline.maps.catalogue import capital
from pipeline.maps.files import SUFFIX, write_maps
from pipeline.maps.pages import Shown, map_pages, picture_of
from pipeline.maps.report import WithMaps
from pipeline.report.blocks import Page, Picture

GLIMPSES = 3


def export(drawing: DrawnMaps, out: Path) -> None:
    for entry in drawing.entries:
        write_maps(
            [each.on for key, each in drawing.maps.items() if drawing.files[key] == entry.file], out / entry.file
        )


def _stored(folder: Path) -> dict[str, tuple[DrawnMap, Shown]]:
    """By digest. A signed report can be issued again after its pixels have been removed."""
    try:
        drawing, outlines = load(folder, with_samples=False)
    except FileNotFoundError:
        return {}
    return {
        key: (each, Shown(each.on.tissue_ms, each.on.pixel_mm, outlines[key])) for key, each in drawing.maps.items()
    }


def objects(folder: Path, report: WithMaps, writer: Writer) -> Written:
    stored, outputs = _stored(folder), []
    for place, entry in enumerate(each for each in report.maps if each.fitted and stored):
        stack = [stored[each.digest][0] for each in report.map_slices if each.file == entry.file]
        name = f"map-{Path(entry.file).name.removesuffix(SUFFIX)}"
        outputs.append(parametric_map(writer, place, name, [(each.on, each.source) for each in stack]))
    return Written(outputs, list(map_groups(writer, report)))


def pages(folder: Path, report: WithMaps) -> list[Page]:
    return map_pages(report, {key: shown for key, (_, shown) in _stored(folder).items()})


def glimpses(folder: Path, report: WithMaps) -> list[Picture]:
    stored = _stored(folder)
    chosen = [each for each in report.map_slices if each.leads] or report.map_slices
    return [
        replace(picture_of(each, stored[each.digest][1], with_scale=False), tag=None, caption=capital(each.shows))
        for each in chosen[:GLIMPSES]
        if each.digest in stored
    ]
