"""One input of `cinenode analyze`, from its files to its folder of results. Runs in a worker."""

from pathlib import Path

from config.settings import Settings
from node.cases import angio, cine
from node.cine import CinePipeline
from pipeline.errors import Rejection
from pipeline.formats import acdc
from pipeline.result import Result


def analyze_case(pipeline: CinePipeline, settings: Settings, source: Path, out: Path) -> Result:
    if not source.exists():
        raise Rejection("There is no such file or folder.")
    if source.name.lower().endswith((".nii", ".nii.gz")) or (source / acdc.INFO_FILE).is_file():
        return cine.research_case(pipeline, source, out)
    if source.is_file() and source.suffix.lower() in (".png", ".jpg", ".jpeg"):
        return angio.picture_case(settings, source, out)
    # A DICOMDIR lists the files around it, and reading those needs no list.
    folder = source.parent if source.name.upper() == "DICOMDIR" else source
    files = sorted(path for path in folder.rglob("*") if path.is_file()) if folder.is_dir() else [source]
    result, holds_cine = cine.dicom_case(pipeline, files, out)
    return result if holds_cine else angio.dicom_case(settings, files, out) or result
