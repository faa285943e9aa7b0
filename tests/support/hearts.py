"""Drawn hearts, and their findings."""

from dataclasses import replace
from functools import cache

from pipeline.body import Body
from pipeline.cine.analysis import Findings, quantify, segment
from pipeline.cine.interpret import Person, Site, interpret
from pipeline.cine.measurement.margins import margins_for
from pipeline.cine.measurement.measure import measure
from pipeline.cine.phantom import Phantom
from pipeline.cine.quality.checks import Quality
from pipeline.cine.segmented import Segmented
from pipeline.imaging.geometry import Geometry
from pipeline.report.model import Software

BODY = Body(176, 75)
MAN = Person("M", 55)
HEARTS = {
    "NOR": Phantom(phases=10, pixels=144),
    # A dilated LV is longer too. One as wide as it is long looks like a stack that lacks its base.
    "DCM": Phantom(phases=10, slices=12, pixels=144, cavity_radius_mm=38, radial_shortening=0.09, wall_mm=7.5),
    "HCM": Phantom(phases=10, pixels=144, cavity_radius_mm=24, wall_mm=17, radial_shortening=0.45, rv_size=0.75),
    "MINF": Phantom(
        phases=10, pixels=144, cavity_radius_mm=30, anterior_weakness=1, radial_shortening=0.36, rv_size=0.8
    ),
    "RV": Phantom(phases=10, pixels=144, cavity_radius_mm=23, wall_mm=6.5, rv_size=1.7),
    "borderline": Phantom(phases=10, pixels=144, radial_shortening=0.23, rv_size=0.95),
}


@cache
def drawn(name):
    return HEARTS[name].cine(), HEARTS[name].truth()


def only_slices(cine, masks, slices):
    slices, geometry = list(slices), cine.geometry.only(list(slices))
    kept = replace(masks, geometry=geometry, labels=masks.labels[:, slices])
    return replace(cine, geometry=geometry, pixels=cine.pixels[:, slices]), kept


def reversed_stack(masks):
    """The same heart in the same place, stored from its other end."""
    placement = masks.geometry.placement
    geometry = Geometry.placed(replace(placement, origins=placement.origins[::-1]))
    return replace(masks, geometry=geometry, labels=masks.labels[:, ::-1])


def analyzed(cine, models):
    return quantify(cine, segment(cine, models), Body(), models)


def result_for(name, models, person=MAN, quality=None, body=BODY, site=None):
    cine, masks = drawn(name)
    measurements, quality = measure(cine, masks, body), quality or Quality()
    diagnosis = models.classifier.diagnose(measurements) if quality.supports_diagnosis else None
    return interpret(
        Findings(Segmented(masks), measurements, quality, diagnosis, Software(), margins_for(measurements, {})),
        cine,
        body,
        person,
        site or Site.read(),
    )
