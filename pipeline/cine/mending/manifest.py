"""What the mending bundle records."""

from pathlib import Path
from typing import Literal

from pipeline.bundles import BundleManifest

SHIPPED_BUNDLE = Path(__file__).with_name("bundle")
NETWORK = "clicks"


def is_shipped() -> bool:
    return (SHIPPED_BUNDLE / f"{NETWORK}.onnx").exists()


class MendingManifest(BundleManifest):
    pipeline: Literal["mending"]
