"""What an angiography bundle records. Training writes it and serving reads it."""

from typing import Literal

from pipeline.angio.preprocessing import Enhancement
from pipeline.bundles import BundleManifest, Part
from pipeline.logistic import Logistic


class TreeSpec(Part):
    # The share of training images that hold each category.
    prevalence: dict[int, float]
    # Whether the image really holds a segment that the networks drew.
    presence: Logistic
    # How much a wrong name costs against a missing one.
    caution: float


class LesionSpec(Part):
    threshold: float
    min_pixels: int
    # A mark is dropped if its weight is under this share of the heaviest one's.
    min_share: float


class AngioManifest(BundleManifest):
    pipeline: Literal["angio"] = "angio"
    enhancement: Enhancement
    members: dict[str, float]
    tree: TreeSpec
    lesions: LesionSpec
    # Under this many confidently named pixels, an image shows no coronary tree.
    min_tree_pixels: float
    # On held-out images, or on a test split once `evaluate angio --record` has run. Every report prints them.
    sensitivity: float
    false_marks_per_image: float
