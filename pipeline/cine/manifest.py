"""What a cine bundle records. Training writes it and serving reads it."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

from pydantic import NonNegativeFloat, PositiveFloat

from pipeline.bundles import BundleManifest, ManifestPart
from pipeline.formats.catboost_model import Export
from pipeline.formats.cbm_upgrade import upgraded_cbm
from pipeline.imaging.contours import Structure
from pipeline.logistic import Logistic

SHIPPED_BUNDLE = Path(__file__).with_name("bundle")
CLASSIFIER_FILE, BINARY_CLASSIFIER_FILE = "classifier.json", "classifier.cbm"


class Fusion(StrEnum):
    SOFT_VOTING = "soft_voting"
    WEIGHTED_AVERAGE = "weighted_average"
    WEIGHTED_MAJORITY = "weighted_majority"


class Crop(ManifestPart):
    pixel_mm: float
    pixels: int
    # The scout follows a heart that fits this smaller crop through the cycle in it, which is quicker.
    small_pixels: int


class SegmenterSpec(ManifestPart):
    # None: whole slices at their own pixel size.
    crop: Crop | None
    neighbours: int
    # Finds the heart and segments every phase. The members segment ED and ES.
    scout: str
    members: dict[str, float]
    fusion: Fusion
    mirrored_views: Literal[1, 2, 4]
    # Where the RV is in doubt, its fused score is multiplied by this.
    rv_weight: PositiveFloat = 1.0
    labels: dict[str, int] = {structure.name: structure.value for structure in Structure}


class ClassifierSpec(ManifestPart):
    features: list[str]
    temperature: float
    min_probability: float


class QualitySpec(ManifestPart):
    limits: dict[str, float]
    # Whether a stack starts below the base.
    base: Logistic


class Margin(ManifestPart):
    """How far an expert's value may lie either way: a fixed amount, and a share of our value."""

    fixed: NonNegativeFloat
    share: NonNegativeFloat

    def reach(self, value: float) -> float:
        return self.fixed + self.share * abs(value)


class CineManifest(BundleManifest):
    format: Literal[2] = 2
    pipeline: Literal["cine"] = "cine"
    segmenter: SegmenterSpec
    quality: QualitySpec
    # None when the training cases had no class labels.
    classifier: ClassifierSpec | None
    # By measurement. One that is absent gets its default.
    margins: dict[str, Margin] = {}

    @classmethod
    def upgraded(cls, written: dict[str, Any]) -> dict[str, Any]:
        if written.get("format") != 1 or not isinstance(segmenter := written.get("segmenter"), dict):
            return written
        kept = {key: value for key, value in segmenter.items() if key not in ("normalisation", "basal_judge")}
        return written | {"format": 2, "segmenter": kept}

    def classifier_export(self, folder: Path) -> Export:
        """A bundle may be read-only, and its checksums name it, so a binary classifier is upgraded in memory."""
        if BINARY_CLASSIFIER_FILE in self.checksums:
            return upgraded_cbm((folder / BINARY_CLASSIFIER_FILE).read_bytes())
        return dict(json.loads(self.checked(folder, CLASSIFIER_FILE).read_bytes()))
