"""From images to the arrays that the networks would see, for tests that assembly alone decides."""

import numpy as np

from dicom_io.study.inventory import take_inventory
from node.exams.function.selection import select_stacks
from tests.support import studies

TINY = studies.Phantom(phases=16, slices=8, pixels=40, pixel_mm=5)


def tiny_stack(**values):
    """Slices from the base, each in trigger order."""
    return studies.loops(studies.phantom(TINY, **values))[0]


def selection_of(images, folder):
    return select_stacks(take_inventory(studies.save(images, folder)))


def loaded(images, folder):
    """The study's one stack."""
    (option,) = selection_of(images, folder).options
    return option.input


def tilted(images, degrees):
    """Turned about the middle row, as when a slice is planned again."""

    def axes(image):
        across, down = np.reshape(np.array(image.ImageOrientationPatient, float), (2, 3))
        angle = np.radians(degrees)
        return across, down, down * np.cos(angle) + np.cross(across, down) * np.sin(angle)

    def origin(image):
        _, down, turned = axes(image)
        half = (image.Rows - 1) / 2 * float(image.PixelSpacing[0])
        return [f"{part:.5f}" for part in np.array(image.ImagePositionPatient, float) + (down - turned) * half]

    def orientation(image):
        across, _, turned = axes(image)
        return [f"{part:.7f}" for part in (*across, *turned)]

    return [
        studies.changed([image], ImagePositionPatient=origin(image), ImageOrientationPatient=orientation(image))[0]
        for image in images
    ]
