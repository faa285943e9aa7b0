"""The shipped bundle with its scout as the only member: ten times quicker, for tests of everything but accuracy."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

from pipeline.bundles import read_manifest
from pipeline.cine.manifest import SHIPPED_BUNDLE, CineManifest


def _lasting_folder():
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    return folder


@cache
def engine_cache():
    """Each node would compile the same networks again."""
    return _lasting_folder()


@cache
def light_bundle():
    folder = _lasting_folder()
    shutil.copytree(SHIPPED_BUNDLE, folder, dirs_exist_ok=True)
    manifest = read_manifest(CineManifest, folder)
    segmenter = manifest.segmenter.model_copy(update={"members": {"scout": 1.0}, "mirrored_views": 1})
    manifest.model_copy(update={"segmenter": segmenter}).write(folder)
    return folder
