"""A zip file as an input: a study, a CD or a research folder, as an archive or a colleague hands it over."""

import shutil
import zlib
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from dicom_io.limits import MAX_IMAGES_PER_STUDY, MAX_OBJECT_BYTES, MAX_UNZIPPED_BYTES
from pipeline.errors import Rejection, UserError

ENCRYPTED_FLAG = 1
UNPACK_IT = "Unpack it, and give the folder."


def is_zip(source: Path) -> bool:
    return source.suffix.lower() == ".zip" and source.is_file()


def unzipped(source: Path, scratch: Path) -> Path:
    """The input that the zip holds, unpacked into an empty folder. Nothing is written of one that is over a limit."""
    try:
        with ZipFile(source) as archive:
            members = [each for each in archive.infolist() if not each.is_dir() and not _is_litter(each)]
            _check(members, source.name, scratch)
            _extract(archive, members, scratch)
    except (BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise Rejection(f"{source.name} is damaged, cut short or no zip file.") from error
    except OSError as error:
        raise UserError(f"{source.name} cannot be unpacked: {error.strerror}.") from error
    # Most zips hold one folder, and some one file.
    while scratch.is_dir() and len(inside := list(scratch.iterdir())) == 1:
        scratch = inside[0]
    return scratch


def _is_litter(member: ZipInfo) -> bool:
    path = PurePosixPath(member.filename)
    return "__MACOSX" in path.parts or path.name == ".DS_Store"


def _check(members: list[ZipInfo], name: str, scratch: Path) -> None:
    """The stated sizes can be trusted, since no member is read beyond its own."""
    size = sum(each.file_size for each in members)
    if len(members) > MAX_IMAGES_PER_STUDY:
        raise Rejection(f"{name} holds over {MAX_IMAGES_PER_STUDY:,} files, which is the limit for one study.")
    if size > MAX_UNZIPPED_BYTES:
        raise Rejection(f"{name} would unpack to over {MAX_UNZIPPED_BYTES >> 30} GiB, which is the limit.")
    if any(each.file_size > MAX_OBJECT_BYTES for each in members):
        raise Rejection(f"A file in {name} would unpack to over {MAX_OBJECT_BYTES >> 30} GiB, which is the limit.")
    if any(each.flag_bits & ENCRYPTED_FLAG for each in members):
        raise Rejection(f"{name} needs a password. {UNPACK_IT}")
    # The other methods are unpacked in memory, with no bound.
    if any(each.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for each in members):
        raise Rejection(f"{name} is compressed by a method other than Deflate. {UNPACK_IT}")
    if members and all(each.filename.lower().endswith(".zip") for each in members):
        raise Rejection(f"{name} holds only further zip files. Unpack it, and give those.")
    if size > shutil.disk_usage(scratch).free:
        raise UserError(f"{name} needs {size >> 20:,} MiB to be unpacked, and the output's disk has less.")


def _extract(archive: ZipFile, members: list[ZipInfo], scratch: Path) -> None:
    """`extract` keeps each name inside the folder, and makes no links."""
    for number, member in enumerate(members):
        # Series that were zipped without their folders repeat one another's names.
        is_hidden_by_another = archive.getinfo(member.filename) is not member
        archive.extract(member, scratch / f"again-{number}" if is_hidden_by_another else scratch)
