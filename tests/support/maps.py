"""Mapping series of the phantom, and the same as scanners would have mapped them."""

import csv
from dataclasses import replace
from functools import cache

import numpy as np

from dicom_io.study.inventory import take_inventory
from dicom_io.study.maps import select_maps
from dicom_io.write.maps.phantom_series import map_series
from pipeline.maps.fitting import Samples, fit
from pipeline.maps.kinds import Method
from pipeline.maps.phantom import LEVELS_MM, MappedPhantom
from pipeline.maps.scan import Map
from tests.support import needs, studies
from tests.support.reading_node import TINY

SMALL = MappedPhantom(TINY, shape=(112, 128))


@cache
def _drawn(phantom, kind, levels_mm, shift_mm):
    return map_series(studies.phantom(TINY, 1)[0], phantom, kind, levels_mm, shift_mm)


def sources(kind, like=None, phantom=SMALL, levels_mm=LEVELS_MM[1:2], shift_mm=None, **values):
    """In the study of `like`."""
    whose = {key: like.get(key) for key in ("StudyInstanceUID", "PatientID", "StudyDate")} if like else {}
    own = {"StudyInstanceUID": "2.25.7", "PatientID": "P"} | whose | values
    return studies.new_series(_drawn(phantom, kind, levels_mm, shift_mm), **own)


def with_tissue(**values):
    return replace(SMALL, **values)


def fitted(images):
    """Of one slice of `sources`, on the scanner's grid."""
    if "InversionTime" in images[0]:
        method, times = Method.MOLLI, [float(each.InversionTime) for each in images]
    elif "ImageComments" in images[0]:
        method, times = Method.T2_PREPARED, [float(each.ImageComments.split()[-2]) for each in images]
    else:
        method, times = Method.GRADIENT_ECHO, [float(each.EchoTime) for each in images]
    order = np.argsort(times)
    pixels = np.array([studies.pixels_of(images[place]) for place in order], np.float32)
    return fit(Samples(method, tuple(sorted(times)), pixels)).ms


def scanners_map(images, kind, per_ms=1, **values):
    """As Siemens' MyoMaps writes one, in the series after next."""
    own = {
        "ImageType": ["DERIVED", "PRIMARY", "MOCO", f"{kind} MAP"],
        "SeriesNumber": images[0].SeriesNumber + 2,
        "InversionTime": None,
        "ImageComments": None,
    }
    painted = studies.repainted(images[:1], lambda *_: np.minimum(fitted(images) * per_ms, 4095))
    return studies.new_series(painted, **own | values)


def selected(images, folder):
    return select_maps(take_inventory(studies.save(images, folder)))


def maps_in(images, folder):
    return [Map(scan.about, scan.digest, scan.in_ms(), scan.samples) for scan, _ in selected(images, folder).scans]


def real(name, count=None):
    return sorted(needs.data("maps", name).glob("*.dcm"))[:count]


def only_map(paths):
    ((scan, _),) = select_maps(take_inventory(paths)).scans
    return scan.about, scan.about.geometry.on_scanner_grid(scan.in_ms().ms)


def tubes(name, ms):
    """Each one's mean, and its reference."""
    rows, columns = np.indices(ms.shape)
    with needs.data("maps", "regions.csv").open() as file:
        own = [each for each in csv.DictReader(file) if each["folder"] == name]
    inside = [
        np.hypot(rows - int(each["row"]), columns - int(each["column"])) <= int(each["radius_px"]) for each in own
    ]
    return np.array([ms[each].mean() for each in inside]), np.array([float(each["reference_ms"]) for each in own])
