"""A further part of the MR exam, with a ring to edit, a number and a section. It needs nothing but this file."""

import math

import numpy as np

from dicom_io.study.repair import load_repaired
from dicom_io.study.roles import AcquisitionRole
from node.exams.canvas import Label
from node.exams.sketch import SketchedPart
from pipeline.catalogue import PRIVATE_SCHEME, Concept, Measurement, Unit
from pipeline.imaging.annotation import Annotation

HALO = Measurement("halo_cm2", "Area of the halo", "Halo", Unit.CM2, 1, "Its ring's", Concept(PRIVATE_SCHEME, "HALO"))
RADIUS_MM = 30


class Halo(SketchedPart):
    """A ring in the middle of the study's first single-plane cine."""

    name, title = "halo", "the halo"
    labels = (Label(name="halo"),)
    catalogue = {HALO.key: HALO}

    def select(self, inventory):
        return [load_repaired(each.stack)[1] for each in inventory.with_role(AcquisitionRole.SINGLE_PLANE)[:1]]

    def annotate(self, series, digest):
        y, x = np.multiply(series.pixels.shape[2:], series.geometry.pixel_mm) / 2
        angles = np.linspace(0, 2 * math.pi, 90, endpoint=False)
        ring = np.stack([x + RADIUS_MM * np.cos(angles), y + RADIUS_MM * np.sin(angles)], axis=1).round(2)
        return [Annotation(part=self.name, digest=digest, phase=1, label="halo", paths=[ring.tolist()])]

    def quantify(self, sketches):
        rings = [np.array(ring).T for each in sketches[0].annotations for ring in each.paths]
        return {HALO.key: abs(sum(x @ np.roll(y, -1) - y @ np.roll(x, -1) for x, y in rings)) / 200}

    def sentences(self, values):
        return ["The halo is large." if values[HALO.key] > 20 else "The halo is small."]
