"""What the scar bundle records."""

from pathlib import Path
from typing import Literal

from pipeline.bundles import BundleManifest

SHIPPED_BUNDLE = Path(__file__).with_name("bundle")
NETWORK = "scar"


class ScarManifest(BundleManifest):
    pipeline: Literal["scar"]


def is_shipped() -> bool:
    return (SHIPPED_BUNDLE / f"{NETWORK}.onnx").exists()
