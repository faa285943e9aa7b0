"""How near flow comes to the truth, and how long a plane takes. The real plane needs CINENODE_DATA."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import hardware
from config.flow import FlowSettings
from dicom_io.study.flow import flow_cines
from dicom_io.study.flow_pixels import load_flow
from dicom_io.study.inventory import take_inventory
from node.exams.flow.findings import limits_of
from pipeline.flow.measure import trace, vessel_flow
from pipeline.flow.phantom import PULMONARY_PLANE
from pipeline.flow.survey import survey
from tests.support import studies
from tests.support.flow import AWKWARD, REAL_CAVA, VENDORS, pair, real_plane

LIMITS = limits_of(FlowSettings())
LARGE = replace(PULMONARY_PLANE, shape=(208, 256), pixel_mm=1.3, frames=30)


def measured(plane, click=None):
    found = survey(plane)
    traced = [(each.name, trace(plane, found.background, each.outlines)) for each in found.arteries]
    traced += [(None, trace(plane, found.background, None, click))] if click else []
    which = {"series": None, "plane": "", "label": ""}
    return [vessel_flow(plane, each, plane.venc_cm_s, True, LIMITS, vessel=name, **which) for name, each in traced]


def cine_of(phantom, write, folder):
    images = write(*pair(phantom, studies.phantom(count=1)[0], 30), phantom.venc_cm_s)
    (cine,) = flow_cines(take_inventory(studies.save(images, folder))).cines
    return cine


def processor_seconds(action):
    times = []
    for _ in range(5):
        started = time.process_time()
        action()
        times.append(time.process_time() - started)
    return np.median(times)


def main():
    cv2.setNumThreads(1)
    print(hardware())
    with tempfile.TemporaryDirectory() as scratch:
        for vendor, write in VENDORS.items():
            for index, phantom in enumerate(AWKWARD):
                tube, cine = phantom.tubes[-1], cine_of(phantom, write, Path(scratch, f"{vendor}{index}"))
                (found,) = (each for each in measured(load_flow(cine)) if each.vessel is tube.name)
                forward, net = found.forward_ml / tube.forward_ml, found.net_ml / (tube.forward_ml - tube.backward_ml)
                leak = found.regurgitant_pct - 100 * tube.backward_ml / tube.forward_ml
                print(f"{vendor:30}{tube.name:10} forward {forward - 1:+.1%}, net {net - 1:+.1%}, fraction {leak:+.1f}")
        cine = cine_of(LARGE, VENDORS["Siemens"], Path(scratch, "large"))
        seconds = processor_seconds(lambda: measured(load_flow(cine)))
        print(f"{seconds:.2f} s of one core from the files of 30 frames of 208 × 256 pixels to volumes")
    plane = real_plane()
    up, down, cava = measured(plane, (0, REAL_CAVA))
    for words, net in (("with", lambda each: each.net_ml), ("without", lambda each: each.without_correction.net_ml)):
        print(f"The real plane {words} the correction: {net(up) / (net(down) + net(cava)) - 1:+.1%} up against down")
    print(f"{processor_seconds(lambda: measured(replace(plane))):.2f} s of one core for it, from arrays")


if __name__ == "__main__":
    main()
