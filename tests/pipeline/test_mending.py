"""Mending with a click, on the phantom and on real hearts, and the commands that make and measure its network."""

import csv
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from typer.testing import CliRunner

from node.exams import commands
from node.exams.function.clicks import Mending
from node.exams.function.simulated import SimulatedRoom
from pipeline.cine.evaluation.mending import spend_clicks
from pipeline.cine.labelled.faults import faults
from pipeline.cine.labelled.folders import read_labelled_case
from pipeline.cine.mending.mender import Click, Mender, ventricle_of
from pipeline.cine.phantom.stack import Phantom
from pipeline.errors import UserError
from pipeline.evaluation.overlap import dice
from pipeline.imaging.contours import Contours, Structure, ring_share
from pipeline.inference.selection import Choice
from tests.support import needs
from tests.support.acdc_folders import write_patient
from tests.support.light_bundle import light_bundle

RV, WALL, LV = Structure
PHANTOM, INDEX, PIXEL_MM = Phantom(phases=2, pixels=160), 2, (1.5, 1.5)


@pytest.fixture(scope="module")
def mender():
    return Mender.load(None, Choice("openvino"))


@pytest.fixture(scope="module")
def images():
    return PHANTOM.cine().pixels[0]


@pytest.fixture(scope="module")
def truth():
    return PHANTOM.labels[0, INDEX]


def click_in(region, structure, inside=True):
    row, column = np.unravel_index(ndimage.distance_transform_edt(region).argmax(), region.shape)
    return Click(int(row), int(column), structure, inside)


def without(labels, structure):
    return labels * np.isin(labels, ventricle_of(structure), invert=True)


@pytest.mark.parametrize("pool", [RV, LV])
def test_one_click_draws_a_missing_ventricle(pool, mender, images, truth):
    mended = mender.mend(images, INDEX, without(truth, pool), PIXEL_MM, [click_in(truth == pool, pool)])
    assert all(dice(mended == each, truth == each) > 0.8 for each in Structure)
    assert ring_share(mended) > 0.95


def test_one_click_completes_half_an_rv_and_one_takes_off_a_leak(mender, images, truth):
    rows, columns = np.indices(truth.shape)
    middle = click_in(truth == RV, RV)
    half = truth * ((truth != RV) | (rows < middle.row))
    leaking = np.where((np.hypot(rows - middle.row, columns - middle.column + 16) < 15) & (truth == 0), RV, truth)
    for wrong, inside in ((half, True), (leaking.astype(np.uint8), False)):
        mended = mender.mend(images, INDEX, wrong, PIXEL_MM, [click_in(wrong != truth, RV, inside)])
        assert dice(wrong == RV, truth == RV) < 0.85 < dice(mended == RV, truth == RV)


@pytest.mark.parametrize("pool", [RV, LV])
def test_a_no_in_the_middle_takes_the_whole_ventricle_off_the_basal_slice(pool, mender, images):
    base = int((PHANTOM.labels[0] == pool).any(axis=(1, 2)).argmax())
    labels = PHANTOM.labels[0, base]
    mended = mender.mend(images, base, labels, PIXEL_MM, [click_in(labels == pool, pool, inside=False)])
    assert (mended == without(labels, pool)).all()


@settings(max_examples=40)
@given(st.lists(st.builds(Click, *[st.integers(45, 115)] * 2, st.sampled_from(Structure), st.booleans()), max_size=4))
def test_any_click_holds_and_leaves_the_other_ventricle_and_its_input_alone(mender, images, truth, clicks):
    labels = truth.copy()
    for count, click in enumerate(clicks, start=1):
        labels.flags.writeable = False
        if click.inside and without(labels, click.structure)[click.pixel]:
            with pytest.raises(UserError, match="other ventricle"):
                mender.mend(images, INDEX, labels, PIXEL_MM, clicks[:count])
            continue
        if click.inside and click.structure == WALL and labels[click.pixel] == LV:
            continue
        mended = mender.mend(images, INDEX, labels, PIXEL_MM, clicks[:count])
        assert click.holds_in(mended)
        assert (without(mended, click.structure) == without(labels, click.structure)).all()
        assert ndimage.label(mended == LV)[1] <= 1
        labels = mended


def test_a_click_on_the_wall_thickens_it_and_one_in_the_middle_of_the_cavity_is_refused(mender, images, truth):
    thin = np.where(ndimage.binary_dilation(truth == LV, iterations=3) & (truth == WALL), LV, truth).astype(np.uint8)
    mended = mender.mend(images, INDEX, thin, PIXEL_MM, [click_in(thin != truth, WALL)])
    assert dice(thin == WALL, truth == WALL) < 0.8 < dice(mended == WALL, truth == WALL)
    with pytest.raises(UserError, match="deep in the cavity"):
        mender.mend(images, INDEX, truth, PIXEL_MM, [click_in(truth == LV, WALL)])


def test_a_click_that_was_undone_or_taken_back_has_no_say(mender, images, truth):
    empty, yes = without(truth, RV), click_in(truth == RV, RV)
    alone = mender.mend(images, INDEX, empty, PIXEL_MM, [yes])
    for earlier in (replace(yes, row=yes.row + 1, inside=False), replace(yes, column=yes.column - 25)):
        assert (mender.mend(images, INDEX, empty, PIXEL_MM, [earlier, yes]) == alone).all()


def test_fine_oblong_pixels_in_any_unit_give_the_same_rv(mender, images, truth):
    fine, labels = ndimage.zoom(images, (1, 2, 1.5), order=1) * 900 - 100, ndimage.zoom(truth, (2, 1.5), order=0)
    mended = mender.mend(fine, INDEX, without(labels, RV), (0.75, 1.0), [click_in(labels == RV, RV)])
    assert dice(mended == RV, labels == RV) > 0.8


def test_a_no_on_nothing_changes_nothing_and_a_click_off_the_image_is_refused(mender, images, truth):
    assert (mender.mend(images, INDEX, truth, PIXEL_MM, [Click(159, 159, RV, inside=False)]) == truth).all()
    for row, column in ((-1, 80), (80, 160)):
        with pytest.raises(UserError, match="outside the image"):
            mender.mend(images, INDEX, truth, PIXEL_MM, [Click(row, column, RV, inside=True)])


@pytest.mark.slow
def test_a_reader_mends_the_missing_base_of_real_hearts_that_the_network_never_saw(mender):
    before = after = 0
    for name in mender.manifest.training["validation"].split()[:5]:
        case = read_labelled_case(needs.data("acdc", "training", name))
        assert not case.learnt_by(mender.manifest)
        labels = case.masks.copy()
        for volume in labels:
            volume[(volume == RV).any(axis=(1, 2)).argmax()] = 0
        wrong = len(faults(case, labels))
        room = SimulatedRoom(Mending(None, Choice("openvino")), case.cine, Contours(case.cine.geometry, labels))
        assert spend_clicks(case, room, allowed=wrong) == wrong
        before, after = before + wrong, after + len(faults(case, room.labels))
    assert before > 10
    assert after < 0.3 * before


@pytest.mark.slow
def test_evaluate_spends_no_more_than_its_clicks_and_writes_masks_on_the_files_grid(tmp_path):
    folder = write_patient(tmp_path / "data" / "testing" / "p1", PHANTOM)
    # These readers leave the RV out of two slices that the networks draw.
    true_file = nib.load(folder / "p1_frame04_gt.nii.gz")
    true = np.asarray(true_file.dataobj).copy()
    true[..., 1:3] = without(true[..., 1:3], RV)
    nib.save(nib.Nifti1Image(true, None, true_file.header), folder / "p1_frame04_gt.nii.gz")
    masks = []
    for clicks in (0, 1):
        out = tmp_path / str(clicks)
        command = f"mending {tmp_path / 'data'} --out {out} --clicks {clicks} --cine-bundle {light_bundle()}"
        run = CliRunner().invoke(commands.evaluate, command.split())
        assert run.exit_code == 0, run.output
        files = [nib.load(out / "p1" / f"mask_{phase}.nii.gz") for phase in ("ed", "es")]
        assert {(file.shape, file.header.get_zooms()) for file in files} == {(true.shape, (1.5, 1.5, 10))}
        masks.append(np.array([file.dataobj for file in files]))
    with (out / "cases.csv").open(newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["clicks"], (masks[0] != masks[1]).any(axis=(1, 2)).sum()) == ("1", 1)
    assert (masks[1][0] != true).sum() < (masks[0][0] != true).sum()


@pytest.mark.slow
def test_training_gives_a_bundle_that_loads_and_learns_no_copy_of_a_test_case(tmp_path):
    for name, pixels in (("training/a", 120), ("training/b", 124), ("training/c", 128), ("testing/d", 128)):
        write_patient(tmp_path / "data" / name, Phantom(phases=2, pixels=pixels))
    run = CliRunner().invoke(commands.train, f"mending {tmp_path / 'data'} --out {tmp_path} --minutes 0.005".split())
    assert run.exit_code == 0, run.output
    manifest = Mender.load(tmp_path / "bundle", Choice("openvino")).manifest
    learnt = {name for name in "abc" if read_labelled_case(tmp_path / "data" / "training" / name).learnt_by(manifest)}
    assert learnt == {"a", "b"} - {manifest.training["validation"]}
