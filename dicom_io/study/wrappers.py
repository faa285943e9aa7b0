"""Finds the input inside what was given: a zip file, or a subject's folder of research files."""

from pathlib import Path

from dicom_io.study.archive import is_zip, unzipped
from dicom_io.study.files import Unreadable, read_header
from pipeline.errors import Rejection
from pipeline.formats import INFO_FILE, is_nifti


def unwrapped(source: Path, scratch: Path) -> Path:
    """`scratch` is an empty folder, which must last as long as the input is read."""
    source = unzipped(source, scratch) if is_zip(source) else source
    if not source.is_dir() or (source / INFO_FILE).is_file():
        return source
    # Converters leave their NIfTI files beside the images, which say more.
    files = sorted(path for path in source.rglob("*") if path.is_file())
    if any(map(_is_dicom, files)):
        return source
    if any(is_nifti(path) and path.parent == source for path in files):
        # nibabel is slow to import.
        from pipeline.formats.cine_folder import cine_in

        return cine_in(source)
    if inner := next((path for path in files if is_nifti(path) or is_zip(path)), None):
        each = "zip file" if is_zip(inner) else "subject's folder"
        example = inner.relative_to(source)
        raise Rejection(f"The folder holds no DICOM file, but others such as {example}. Give each {each} as an input.")
    return source


def _is_dicom(path: Path) -> bool:
    try:
        return read_header(path) is not None
    except Unreadable:
        return True
