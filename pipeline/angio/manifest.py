"""What an angiography bundle records. Training writes it and serving reads it."""

from pathlib import Path
from typing import Literal

from pipeline.angio.preprocessing import Enhancement
from pipeline.bundles import BundleManifest, ManifestPart
from pipeline.logistic import Logistic

SHIPPED_BUNDLE = Path(__file__).parent / "bundle"


class Look(ManifestPart):
    """One way of showing the image to a network."""

    zoom: float = 1
    degrees: float = 0
    # A mirrored tree would have other names, so such a look counts for lesions only.
    mirrored: bool = False


class TreeSpec(ManifestPart):
    # Each network's weight.
    members: dict[str, float]
    # The share of training images that hold each category.
    prevalence: dict[int, float]
    # Whether the image really holds a segment that the networks drew.
    presence: Logistic
    # How much a wrong name costs against a missing one.
    caution: float


class LesionSpec(ManifestPart):
    members: dict[str, float]
    # A mark reaches as far as the probability stays above this share of its peak.
    outline_share: float
    min_pixels: int
    # The peak that any mark but the strongest needs.
    further_peak: float


class Detection(ManifestPart):
    sensitivity: float
    false_marks_per_image: float


class AngioManifest(BundleManifest):
    format: Literal[1] = 1
    pipeline: Literal["angio"] = "angio"
    enhancement: Enhancement
    # The first must be the image as it is.
    looks: list[Look]
    tree: TreeSpec
    lesions: LesionSpec
    # Under this many confidently named pixels, or with no name as sure as this, an image shows no coronary tree.
    min_tree_pixels: float
    min_tree_confidence: float
    # Of the networks' marks: on held-out images, or on a test split once `evaluate angio --record` has run.
    sensitivity: float
    false_marks_per_image: float
    # Of the measured candidates, once that has run. Every report prints these, or else the two above.
    candidates: Detection | None = None

    @property
    def networks(self) -> list[str]:
        return list(self.tree.members | self.lesions.members)
