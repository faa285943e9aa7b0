"""The data folder. Files in it hold bytes; what they mean, and what is to be done with them, is in the database."""

import fcntl
import hashlib
import io
import logging
import os
import secrets
import shutil
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, cast
from zipfile import BadZipFile

from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from config.settings import Settings
from db.database import Database, database_url
from dicom_io.limits import BLOCK_BYTES
from pipeline.errors import UserError

GB = 10**9
# A result's folder holds this file from when its objects are written until the database names it.
UNRECORDED = "unrecorded"
# The reserve, and the room that a job needs to start. A site that sets a small `min_free_gb` gets shares of that.
RESERVE_GB, ROOM_FOR_JOBS_GB = 0.064, 0.5
# With less than this, the next write may well fail.
FULL_GB = 0.001

log = logging.getLogger(__name__)
# No other thread may count on a new folder before it is synced.
_making_folders = threading.Lock()


def file_name(uid: str) -> str:
    """A UID comes from a peer, so it never becomes part of a path."""
    return hashlib.sha256(uid.encode(errors="replace")).hexdigest()[:32]


class DataFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.spool, self.results, self.drafts = root / "spool", root / "results", root / "drafts"
        self.cases, self.bundles = root / "cases", root / "bundles"
        self.marks = root / "marks"
        self.aside, self.reserve = root / "set-aside", root / "reserve"

    def create(self) -> None:
        try:
            for folder in (self.root, self.spool, self.results, self.cases, self.marks):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"The data folder {self.root} cannot be made: {error.strerror}.") from error

    def study(self, study_uid: str) -> Path:
        return self.spool / file_name(study_uid)

    def image(self, study_uid: str, sop_uid: str) -> Path:
        return self.study(study_uid) / f"{file_name(sop_uid)}.dcm"

    def returned_seg(self, study_uid: str, digest: str) -> Path:
        return self.study(study_uid) / f"{digest}.seg"

    def case(self, result_id: int) -> Path:
        return self.cases / str(result_id)

    def marks_of(self, study_uid: str) -> Path:
        return self.marks / file_name(study_uid)

    def new_result(self, job_id: int) -> Path:
        return self.results / f"{job_id}-{secrets.token_hex(4)}"

    def set_aside_for(self, study_uid: str) -> Path:
        return self.aside / file_name(study_uid)

    def set_aside(self) -> list[Path]:
        """The results, signed cases and files that a restored database does not know."""
        return sorted(self.aside.glob("*/*"))

    def artifact(self, result_folder: str | None, sop_uid: str) -> Path:
        return self.results / str(result_folder) / f"{sop_uid}.dcm"

    def free_gb(self) -> float:
        return shutil.disk_usage(self.root).free / GB

    def in_use(self) -> bool:
        try:
            with self.exclusive():
                return False
        except UserError:
            return True
        except OSError:
            return False

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """The kernel holds the lock, so it cannot outlive a killed node."""
        descriptor = os.open(self.root, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UserError(f"Another cinenode is already serving from {self.root}.") from None
            yield
        finally:
            os.close(descriptor)


class Disk:
    """As it fills, first images are refused, then jobs wait, and last the reserve is given to the database."""

    def __init__(self, settings: Settings) -> None:
        self._data, self._min_free_gb = DataFolder(settings.data_dir), settings.retention.min_free_gb
        self._reserve_gb = min(RESERVE_GB, self._min_free_gb / 8)

    def has_room_for_images(self) -> bool:
        return self._data.free_gb() >= max(self._min_free_gb, FULL_GB)

    def has_room_for_jobs(self) -> bool:
        return self._data.free_gb() >= max(min(ROOM_FOR_JOBS_GB, self._min_free_gb / 2), FULL_GB)

    def is_full(self) -> bool:
        return self._data.free_gb() < max(self._reserve_gb / 4, FULL_GB)

    def spend_reserve_if_full(self) -> None:
        if self.is_full() and self._data.reserve.exists():
            self._data.reserve.unlink(missing_ok=True)
            log.error("The disk is full. The reserve has been given up, so that the database can go on")

    def tend_reserve(self) -> None:
        self.spend_reserve_if_full()
        size, path = int(self._reserve_gb * GB), self._data.reserve
        is_whole = path.exists() and path.stat().st_size >= size
        if size and not is_whole and self._data.free_gb() >= self._min_free_gb + self._reserve_gb:
            # Something else may take the room first.
            with suppress(OSError), path.open("ab") as file:
                os.posix_fallocate(file.fileno(), 0, size)


def write_durably(path: Path, *parts: bytes | IO[bytes]) -> None:
    """Afterwards the file is whole and survives a power cut. On an error, whatever was there before still is."""
    unfinished = path.with_name(f"{secrets.token_hex(8)}.partial")
    _write_synced(unfinished, parts)
    try:
        unfinished.replace(path)
    except OSError:
        unfinished.unlink(missing_ok=True)
        raise
    sync(path.parent)


def create_durably(path: Path, *parts: bytes | IO[bytes]) -> None:
    """The same for a new name, in one commit of the file system's journal, not two. A crash may leave it torn."""
    _write_synced(path, parts)
    sync(path.parent)


def _write_synced(path: Path, parts: Iterable[bytes | IO[bytes]]) -> None:
    with _making_folders:
        if not path.parent.exists():
            path.parent.mkdir(mode=0o700, exist_ok=True)
            sync(path.parent.parent)
    file = path.open("xb", BLOCK_BYTES)
    try:
        with file:
            for part in parts:
                shutil.copyfileobj(io.BytesIO(part) if isinstance(part, bytes) else part, file, BLOCK_BYTES)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        path.unlink(missing_ok=True)
        raise


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_folder(folder: Path) -> None:
    for path in (*folder.iterdir(), folder, folder.parent):
        sync(path)


def copy_result(source: Path, target: Path) -> None:
    """Without its objects. Versions share the files that never change, which are all but the JSON."""

    def share(path: str, copy: str) -> None:
        (shutil.copy if path.endswith(".json") else os.link)(path, copy)

    others = shutil.ignore_patterns("*.dcm", "marked-*", UNRECORDED)
    shutil.copytree(source, target, ignore=others, copy_function=share)


def open_database(settings: Settings) -> Database:
    """Also makes the data folder, and keeps everything that this process creates private to its user."""
    from alembic.util import CommandError

    os.umask(0o077)
    (data := DataFolder(settings.data_dir)).create()
    Disk(settings).spend_reserve_if_full()
    url, password = (
        secret.get_secret_value() if secret else None for secret in (settings.database.url, settings.database.password)
    )
    try:
        database = Database(database_url(settings.data_dir, url, password))
        database.migrate(partial(_describe_result, settings))
    except ArgumentError as error:
        raise UserError("database.url is not a database URL such as postgresql://user@host/name.") from error
    except ModuleNotFoundError as error:
        raise UserError(f"The database driver {error.name} is missing. Install the `postgres` extra.") from error
    except DBAPIError as error:
        raise UserError(database_fault(error, data, "opened")) from error
    except CommandError as error:
        raise UserError("The database was written by a newer cinenode. Upgrade, or restore a backup.") from error
    return database


def database_fault(error: SQLAlchemyError, data: DataFolder | None = None, tried: str = "used") -> str:
    """A sentence for an administrator. On a full disk, SQLite may only say that it cannot open or write a file."""
    cause = str(getattr(error, "orig", None) or type(error).__name__).splitlines()[0]
    if "disk is full" in cause or (data and data.free_gb() < FULL_GB):
        return f"The database cannot be {tried}, because the disk is full. Free some space, and the node carries on."
    return f"The database cannot be {tried}: {cause.rstrip('.')}."


def _describe_result(settings: Settings, exam: str, folder_name: str) -> dict[str, Any] | None:
    from node.exams.abilities import Leads
    from node.exams.exam import Basis, identity_in
    from node.exams.registry import all_exams

    folder = DataFolder(settings.data_dir).results / folder_name
    try:
        basis = Basis.of(cast(Leads, all_exams(settings)[exam].first).stored_findings(folder))
        identity = identity_in(folder)
    except (FileNotFoundError, ValueError, BadZipFile):
        return None
    return {"images": basis.digest, "contours": basis.contours, "key": basis.facts, "identity": identity}
