"""What the reader sees: the node's results in Orthanc, opened in OHIF."""

import re
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy import ndimage

from pipeline.cine.measurement.catalogue import CATALOGUE
from pipeline.cine.pages.contours import COLOURS
from pipeline.report.model import Signature
from tests.support import needs, ohif, studies
from tests.support.angiograms import real_run
from tests.support.dicom_checks import seg_labels, validator_errors
from tests.support.orthanc import Orthanc, storescu
from tests.support.processes import LOOPBACK, free_port, wait_for
from tests.support.rendered import everything, with_rv_redrawn
from tests.support.running_node import RunningNode

SAMPLES = 150
NEEDS_WEBGL = True


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    dist = needs.from_environment("CINENODE_OHIF", "the dist folder of @ohif/app 3.13")
    folder, orthanc, port = tmp_path_factory.mktemp("ohif"), Orthanc(), free_port()
    dicomweb = {"Host": f"{LOOPBACK}:{port}", "SeriesMetadata": "Full"}
    with (
        orthanc.running(folder / "orthanc", DicomWeb=dicomweb),
        RunningNode(folder, shipped=True, destinations=[orthanc.peer], angio={"enabled": True}) as node,
        ohif.serving(dist, port, orthanc) as url,
    ):
        yield node, orthanc, url


def labels_shown(colours):
    """The image is grey, so any tint is an overlay's, and its hue says whose."""
    hues = np.array([COLOURS[label] for label in (1, 2, 3)], float)
    hues -= hues.mean(axis=1, keepdims=True)
    tint = colours - colours.mean(axis=1, keepdims=True)
    return np.where(
        np.abs(tint).max(axis=1) < 6, 0, 1 + (tint @ (hues.T / np.linalg.norm(hues, axis=1))).argmax(axis=1)
    )


def sample(mask, near_heart, random):
    """Pixels of each label and of the background beside the heart, away from the outlines that the viewer draws."""
    inner = ndimage.maximum_filter(mask, 3) == ndimage.minimum_filter(mask, 3)
    groups = (np.argwhere(inner & near_heart & (mask == label)) for label in range(4))
    return np.concatenate([random.permutation(group)[:SAMPLES] for group in groups])


def is_shown_whole(viewer, page, random):
    """Compares the canvas with the page where its colour is even, since the viewer shrinks it."""
    pixels = page.pixel_array
    grey = pixels.mean(axis=2)
    even = ndimage.maximum_filter(grey, 7) - ndimage.minimum_filter(grey, 7) < 12
    even[:8] = even[-8:] = even[:, :8] = even[:, -8:] = False
    places = np.concatenate([random.permutation(np.argwhere(even & part))[:SAMPLES] for part in (grey > 40, grey < 40)])
    return (np.abs(viewer.colours_at(page, places) - pixels[tuple(places.T)]).max(axis=1) < 25).mean() > 0.95


@pytest.mark.parametrize("name", ["ge-SCD0000101", "siemens-bivme"])
def test_each_overlay_lies_on_every_slice_and_the_report_reads(name, world, browser, screenshot):
    node, orthanc, url = world
    study = studies.real(name)
    orthanc.upload(study)
    node.send(study)
    values = node.deliver(study).result.document["measurements"]
    objects, random = orthanc.results(study[0].StudyInstanceUID), np.random.default_rng(0)
    with browser.new_context(viewport={"width": 1300, "height": 800}, service_workers="block") as context:
        viewer = ohif.Viewer(context, url, study[0].StudyInstanceUID)
        segs = sorted((each for each in objects if each.Modality == "SEG"), key=lambda seg: seg.SeriesNumber)
        for seg in segs:
            masks, images = seg_labels(seg, objects)
            near_heart = ndimage.binary_dilation(masks.any(axis=0), iterations=6)
            viewer.load_segmentation(seg.SeriesDescription)
            viewer.await_image(images[0].SOPInstanceUID)
            for mask, image in zip(masks, images, strict=True):
                pixels, agreement = sample(mask, near_heart, random), []

                def overlay_is_right(image=image, pixels=pixels, mask=mask, agreement=agreement):
                    agreement.append((labels_shown(viewer.colours_at(image, pixels)) == mask[tuple(pixels.T)]).mean())
                    return agreement[-1] > 0.98

                wait_for(
                    overlay_is_right,
                    lambda i=image, a=agreement: f"{i.SeriesDescription}, slice {i.InstanceNumber}: {a[-1]:.0%}",
                    30,
                )
            # The same check fails for a mask that is a few pixels out.
            middle = len(masks) // 2
            pixels = sample(masks[middle], near_heart, random)
            assert (
                labels_shown(viewer.colours_at(images[middle], pixels))
                == np.roll(masks[middle], 4, axis=1)[tuple(pixels.T)]
            ).mean() < 0.9
            screenshot(viewer.page, f"ohif-{name}-{seg.SeriesNumber}")

        viewer.open_series("cinenode measurements")
        for key in ("lv_ef_pct", "lv_gcs_pct", *(("lv_gls_pct", "mapse_mm") if name == "siemens-bivme" else ())):
            entry = CATALOGUE[key]
            line = re.compile(rf"{entry.name}\W*{values[key]:g}\s*{entry.unit.symbol}", re.I)
            expect(viewer.page.locator("body")).to_contain_text(line, timeout=60_000)
        screenshot(viewer.page, f"ohif-{name}-sr")
        viewer.open_series("cinenode report pages")
        pages = [each for each in objects if "report pages" in each.SeriesDescription]
        viewer.await_image(pages[0].SOPInstanceUID)
        # The strain page and the long-axis page are shorter than the rest, in the same series.
        assert sum(page.Rows < page.Columns for page in pages) >= (2 if "mapse_mm" in values else 1)
        for page in sorted(pages, key=lambda page: page.InstanceNumber):
            wait_for(lambda page=page: is_shown_whole(viewer, page, random), f"page {page.InstanceNumber}", 30)
            screenshot(viewer.page, f"ohif-{name}-page-{page.InstanceNumber}")


def test_a_signed_result_shows_its_conclusion_its_margins_and_its_edited_contours(world, examined, browser, screenshot):
    _, orthanc, url = world
    study = studies.phantom(SpecificCharacterSet="ISO_IR 100", PatientName="Müller^Zoë")
    stored = with_rv_redrawn(examined, study)
    result = stored.result.signed(Signature(reader="ann", at=datetime.now(UTC), conclusion="Größe normal. 左心室正常"))
    objects = everything(replace(stored, result=result))
    assert objects["seg-es"].SegmentSequence[0].SegmentAlgorithmType == "SEMIAUTOMATIC"
    orthanc.upload([*study, *objects.values()])
    with browser.new_context(viewport={"width": 1300, "height": 800}, service_workers="block") as context:
        viewer = ohif.Viewer(context, url, study[0].StudyInstanceUID)
        masks, images = seg_labels(objects["seg-es"], objects.values())
        viewer.load_segmentation(objects["seg-es"].SeriesDescription)
        viewer.await_image(images[0].SOPInstanceUID)
        middle = len(masks) // 2
        cavity = np.argwhere(ndimage.binary_erosion(masks[middle] == 3, iterations=2))[::10]
        wait_for(lambda: (labels_shown(viewer.colours_at(images[middle], cavity)) == 3).all(), "the overlay", 30)
        screenshot(viewer.page, "ohif-phantom")
        viewer.open_series("cinenode measurements")
        body = viewer.page.locator("body")
        expect(body).to_contain_text(result.signature.conclusion, timeout=60_000)
        screenshot(viewer.page, "ohif-signed-sr")
        low, high = result.margins["lv_ef_pct"]
        expect(body).to_contain_text(f"Margin: LVEF {low}-{high} %")


def test_an_angiogram_goes_to_orthanc_and_the_viewer_shows_its_overlay(world, browser, screenshot, tmp_path):
    node, orthanc, url = world
    orthanc.upload(study := real_run())
    sent = storescu(node.port, needs.data("dicom", "xa-rubo", "dicom"), "-xy")
    assert sent.returncode == 0, sent.stderr
    assert node.deliver(study).exam == "angio"
    objects = orthanc.results(study[0].StudyInstanceUID)
    assert {each.Modality for each in objects} == {"DOC", "OT", "SEG", "SR", "XA"}
    assert [error for each in objects for error in validator_errors(each, tmp_path)] == []
    seg = next(each for each in objects if "run 1 overlay" in each.SeriesDescription)
    (mask,), (image,) = seg_labels(seg, objects)
    inside, beside = ndimage.binary_erosion(mask), ndimage.binary_dilation(mask, iterations=9)
    beside &= ~ndimage.binary_dilation(mask, iterations=4)
    with browser.new_context(viewport={"width": 1300, "height": 800}, service_workers="block") as context:
        viewer = ohif.Viewer(context, url, study[0].StudyInstanceUID)
        viewer.load_segmentation(seg.SeriesDescription)
        viewer.await_image(image.SOPInstanceUID)

        def tinted(region):
            return (labels_shown(viewer.colours_at(image, np.argwhere(region)[::20])) > 0).mean()

        wait_for(lambda: tinted(inside) > 0.95, "the overlay", 30)
        assert tinted(beside) < 0.02
        screenshot(viewer.page, "ohif-angio")
        viewer.open_series("cinenode measurements")
        expect(viewer.page.locator("body")).to_contain_text("Candidates only", timeout=60_000)
