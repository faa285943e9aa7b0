"""The shipped long-axis network on real images, and the commands that make and measure it."""

import csv
import random
import shutil
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread

from pipeline.cine.atria.shapes import annulus_centre, area_mm2
from pipeline.cine.evaluation.long_axis import evaluate_frames
from pipeline.cine.long_axis.borders import apex, length_mm, unit
from pipeline.cine.long_axis.crop import Crop
from pipeline.cine.long_axis.finder import CavityFinder
from pipeline.cine.long_axis.misplaced import LEAST_CLEARANCE_MM
from pipeline.cine.long_axis.timing import jumps
from pipeline.cine.segmentation.preprocessing import to_unit_range
from pipeline.errors import UserError
from pipeline.imaging.contours import Phase
from pipeline.imaging.planes import ImagePlane
from pipeline.inference.selection import Choice
from pipeline.report.model import Status
from tests.support import needs, studies

pytestmark = pytest.mark.slow

FOLDERS = {"2ch": "Se8", "3ch": "Se7", "4ch": "Se6"}


@pytest.fixture(scope="module")
def finder():
    return CavityFinder.load(None, Choice("openvino"))


@pytest.fixture(scope="module")
def siemens(examined):
    images = studies.changed(studies.real("siemens-bivme"), SeriesDescription="cine", ProtocolName=None)
    return examined(random.Random(0).sample(images, len(images)))[1]


@pytest.fixture(scope="module")
def peers_valves():
    """By folder: phase, hinge and coordinate. They are model-labelled, by the biv-me pipeline."""
    points = defaultdict(list)
    with needs.data("dicom", "siemens-bivme", "contours.csv").open(newline="") as file:
        for row in sorted(csv.DictReader(file), key=lambda row: int(row["phase"])):
            if row["kind"] == "MITRAL_VALVE":
                points[row["folder"]].append([float(row[f"{axis}_mm"]) for axis in "xyz"])
    return {folder: np.reshape(own, (-1, 2, 3)) for folder, own in points.items()}


def some_frames(folder, patients):
    for kind in ("images", "masks"):
        (folder / kind).mkdir(parents=True)
        for path in needs.data("four-chamber", kind).iterdir():
            if path.name.split("_")[0] in patients:
                shutil.copy(path, folder / kind)
    return folder


def test_the_siemens_views_are_named_without_their_descriptions(siemens):
    result = siemens.result
    assert [(view.view, view.series, view.reason) for view in result.long_axis] == [
        ("2ch", 17001, None),
        ("3ch", 16001, None),
        ("4ch", 14001, None),
    ]
    assert [each.number for each in result.series if "RV or its outflow" in (each.reason or "")] == [19001, 22001]
    assert result.volumes_complete


def test_the_siemens_slice_just_inside_the_valve_plane_does_not_pass_without_its_lv(siemens):
    result = siemens.result
    # That slice is 17.7 mm deep. So near the plane, rounding decides whether the views or the members ask about it.
    assert 17.7 - result.valve_plane.es_mm == pytest.approx(LEAST_CLEARANCE_MM, abs=1.5)
    assert result.status is Status.REVIEW
    assert any("LV" in reason and "slice 2 at end-systole" in reason for reason in result.reasons)


def test_the_siemens_valve_plane_and_mapse_agree_with_the_peers(siemens, peers_valves):
    errors = []
    for view in siemens.long_axis:
        ed, plane = view.border_at(Phase.ED), ImagePlane.of(view.series.geometry, view.series.pixels.shape)
        axis = unit(apex(ed) - annulus_centre(ed))
        theirs = plane.in_image(peers_valves[FOLDERS[view.kind]]).mean(axis=1) @ axis
        errors.append(np.abs(np.array(list(map(annulus_centre, view.borders))) @ axis - theirs).mean())
        assert siemens.result.measurements[f"mapse_{view.kind}_mm"] == pytest.approx(np.ptp(theirs), abs=3)
    assert np.mean(errors) < 2


@pytest.mark.parametrize(("kept", "end", "mm"), [(slice(1, None), "base", 9), (slice(None, -1), "apex", 15)])
def test_the_siemens_stack_without_an_end_slice_is_incomplete(kept, end, mm, examined):
    stack, views = studies.loops(studies.real("siemens-bivme"))
    result = examined(studies.flat(stack[kept]) + views)[0].report
    missing = getattr(result.valve_plane, f"{end}_missing_mm")
    assert missing == pytest.approx(mm, abs=4)
    assert not result.volumes_complete
    assert [f"stops {missing} mm short of the {end}" in reason for reason in result.lasting_reasons] == [True]


@pytest.mark.parametrize(("name", "centre"), [("2ch", (208, 207)), ("4ch", (190, 148))])
@pytest.mark.parametrize("off_mm", [(15, -15), (-15, 15)])
def test_the_lv_is_found_in_every_phase_of_another_scanners_views_from_a_rough_centre(name, centre, off_mm, finder):
    files = sorted(map(dcmread, needs.data("dicom", "long-axis-only", name).iterdir()), key=lambda f: f.TriggerTime)
    images = to_unit_range(np.array([file.pixel_array for file in files], np.float32)[:, None])[:, 0]
    pixel_mm = tuple(map(float, files[0].PixelSpacing))
    crop = finder.settle(images[::10], pixel_mm, finder.search(images[0], pixel_mm, np.add(centre, off_mm)))
    borders = finder.borders(images, pixel_mm, crop)
    assert jumps(borders) == []
    assert all(np.linalg.norm(border.mean(axis=0) - centre) < 15 and 55 < length_mm(border) < 115 for border in borders)
    areas = list(map(area_mm2, borders))
    assert 0.4 < min(areas) / max(areas) < 0.8


def test_a_jump_between_the_two_opinions_is_mended_and_one_in_the_images_is_not(finder, siemens):
    view = siemens.long_axis[-1]
    images, pixel_mm = to_unit_range(view.series.pixels)[:, 0], view.series.geometry.pixel_mm
    ed = view.border_at(Phase.ED)
    crop = Crop.upright(annulus_centre(ed), apex(ed))

    def out_of_step(batch):
        cavities = finder.network(batch)
        cavities[1::2] = np.roll(cavities[1::2], 6, axis=2)
        return cavities

    unsteady = replace(finder, network=out_of_step)
    assert jumps(unsteady.borders(images, pixel_mm, crop))
    assert not jumps(unsteady.follow(images, pixel_mm, crop))
    images[2] = images[view.phases[Phase.ES]]
    assert jumps(finder.follow(images, pixel_mm, crop))[0] == 2


def test_evaluate_writes_masks_that_match_on_patients_that_training_never_saw(finder, tmp_path):
    data = some_frames(tmp_path / "data", finder.manifest.training["test_patients"].split()[:5])
    (row,) = evaluate_frames(data, tmp_path / "out", None, "pytorch")
    masks = [
        [np.asarray(Image.open(top / "masks" / path.name)) for top in (data, tmp_path / "out")]
        for path in (data / "masks").iterdir()
    ]
    dice = np.mean(
        [2 * ((true == 3) & (ours == 3)).sum() / ((true == 3).sum() + (ours == 3).sum()) for true, ours in masks]
    )
    assert (row["Frames"], row["Mean Dice"]) == ("New", f"{dice:.3f}")
    assert dice > 0.94
    with pytest.raises(UserError, match="overwrite the true masks"):
        evaluate_frames(data, data, None, "pytorch")


def test_training_gives_a_bundle_that_loads_and_never_saw_its_test_patients(tmp_path):
    from pipeline.cine.training.long_axis.bundle import train_bundle

    patients = sorted({path.name.split("_")[0] for path in needs.data("four-chamber", "masks").iterdir()})[:12]
    data = some_frames(tmp_path / "data", patients)
    bundle = train_bundle(data, tmp_path / "run", "test", "", 0.5, lambda *_: None)
    held_back = CavityFinder.load(bundle, Choice("openvino")).manifest.training["test_patients"].split()
    evaluate_frames(data, tmp_path / "out", bundle, "openvino")
    with (tmp_path / "out" / "frames.csv").open(newline="", encoding="utf-8-sig") as file:
        new = {row["frame"].split("_")[0] for row in csv.DictReader(file) if row["seen"] == "False"}
    assert new == set(held_back) != set()
