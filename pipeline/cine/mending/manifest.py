"""What the mending bundle records."""

from pathlib import Path
from typing import Literal

from pipeline.bundles import BundleManifest

SHIPPED_BUNDLE = Path(__file__).with_name("bundle")
NETWORK = "clicks"


class MendingManifest(BundleManifest):
    pipeline: Literal["mending"]
