"""The scar network on made-up and real stacks, and the commands that make and measure it."""

import csv
import shutil

import nibabel as nib
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from typer.testing import CliRunner

from node.exams import commands
from pipeline.cine.phantom.stack import Phantom
from pipeline.errors import Rejection, UserError
from pipeline.evaluation.overlap import dice
from pipeline.imaging.contours import Structure
from pipeline.inference.selection import Choice
from pipeline.scar.evaluation import evaluate_stacks
from pipeline.scar.finder import ScarFinder
from pipeline.scar.labelled import read_stacks
from pipeline.scar.tissue import INFARCT, WALL, Tissue, scar_pct
from tests.support import needs
from tests.support.acdc_folders import write_patient

PIXEL_MM = (1.5, 1.5)


@pytest.fixture(scope="module")
def finder():
    return ScarFinder.load(None, Choice("openvino"))


def made_up(infarct=True, magnitude=False):
    """Four of the phantom's slices, with a transmural infarct in the lateral quarter of the wall."""
    phantom = Phantom(phases=2, pixels=128)
    images, structures = phantom.cine().pixels[0, 2:6], phantom.labels[0, 2:6]
    labels = np.select([structures == Structure.LV, structures == Structure.MYOCARDIUM], [1, 2]).astype(np.uint8)
    wall, blood = (np.median(images[labels == tissue]) for tissue in (Tissue.HEALTHY, Tissue.CAVITY))
    images = (images - wall) / (blood - wall)
    centre = np.argwhere(labels).mean(axis=0)[1:]
    down, across = np.indices(labels.shape[1:]) - centre[:, None, None]
    labels[(labels == Tissue.HEALTHY) & (across > np.abs(down)) & infarct] = Tissue.SCAR
    images += 1.2 * ndimage.gaussian_filter((labels == Tissue.SCAR).astype(np.float32), (0, 0.6, 0.6))
    return np.abs(images + 0.05) if magnitude else images, labels, centre


def agreement(ours, theirs, tissues):
    return dice(np.isin(ours, tissues), np.isin(theirs, tissues))


def write_stack(folder, infarct=True, names=("08", "9", "10", "11")):
    folder.mkdir(parents=True)
    images, labels, _ = made_up(infarct)
    for name, image, plane in zip(names, images, labels, strict=True):
        Image.fromarray((image * 100 + 60).clip(0, 255).astype(np.uint8)).save(folder / f"{name}.png")
        Image.fromarray(plane).save(folder / f"{name}_gt.png")
    return labels


@pytest.mark.parametrize("magnitude", [False, True], ids=["psir", "magnitude"])
def test_an_infarct_comes_back_in_its_place_and_size_and_a_healthy_wall_has_none(magnitude, finder):
    images, truth, centre = made_up(magnitude=magnitude)
    labels = finder.draw(images, PIXEL_MM, centre)
    assert agreement(labels, truth, WALL) > 0.85
    assert agreement(labels, truth, INFARCT) > 0.75
    assert scar_pct(labels) == pytest.approx(scar_pct(truth), abs=5)
    assert scar_pct(finder.draw(made_up(False, magnitude)[0], PIXEL_MM, centre)) < 1


def test_the_unit_the_order_of_slices_and_a_mirror_change_nothing(finder):
    images, _, (row, column) = made_up()
    usual = finder.draw(images, PIXEL_MM, (row, column))
    changed = finder.draw(images[::-1, :, ::-1] * 3000 + 2048, PIXEL_MM, (row, 127 - column))[::-1, :, ::-1]
    assert min(agreement(changed, usual, WALL), agreement(changed, usual, INFARCT)) > 0.95


def test_fine_oblong_pixels_a_rough_centre_and_other_breath_holds_are_followed(finder):
    images, truth, centre = made_up()
    images, truth = (
        ndimage.zoom(
            [np.roll(plane, shift, 0) for plane, shift in zip(stack, (0, 6, -4, 2), strict=True)],
            (1, 2, 1.5),
            order=order,
        )
        for stack, order in ((images, 1), (truth, 0))
    )
    labels = finder.draw(images, (0.75, 1.0), centre * (2, 1.5) + (-24, 20))
    assert agreement(labels, truth, WALL) > 0.85
    assert agreement(labels, truth, INFARCT) > 0.75


def test_a_lone_slice_is_drawn(finder):
    images, truth, centre = made_up()
    assert agreement(finder.draw(images[1:2], PIXEL_MM, centre), truth[1:2], INFARCT) > 0.75


def test_nothing_is_drawn_where_there_is_no_heart(finder):
    noise = np.random.default_rng(0).normal(size=(3, 100, 120)).astype(np.float32)
    for images in (noise, np.zeros_like(noise), np.full_like(noise, 2048.7)):
        assert not finder.draw(images, PIXEL_MM, (50, 60)).any()
    with pytest.raises(Rejection, match="not numbers"):
        finder.draw(noise * np.nan, PIXEL_MM, (50, 60))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["infarct", "normal"])
def test_the_organisers_own_files_are_drawn_at_their_true_spacing(name, finder):
    """They may be among the training hearts, so this shows the handling of raw values and not accuracy."""
    image, mask = (nib.load(needs.data("emidec", "originals", f"{name}{end}.nii.gz")) for end in ("", "_gt"))
    images, truth = image.get_fdata(dtype=np.float32).T, np.asarray(mask.dataobj).T
    labels = finder.draw(images, image.header.get_zooms()[1::-1], np.array(images.shape[1:]) / 2)
    assert agreement(labels, truth, WALL) > 0.8
    assert scar_pct(labels) == pytest.approx(scar_pct(truth), abs=6 if name == "infarct" else 2)


@pytest.mark.slow
def test_real_hearts_are_drawn_alike_on_both_back_ends_and_flagged_as_learnt(tmp_path):
    for name in ("N041", "P072"):
        shutil.copytree(needs.data("emidec", "training", name), tmp_path / "data" / name)
    first, second = (
        evaluate_stacks(tmp_path / "data", tmp_path / backend, None, backend, False)
        for backend in ("openvino", "pytorch")
    )
    assert "trained on 2 of these" in first["WARNING"]
    assert first["Normal hearts given under 2%"] == "1 of 1"
    for figure, least in (("Dice of the wall", 0.85), ("Dice of scar, in hearts that have it", 0.7)):
        assert least < float(first[figure]) == pytest.approx(float(second[figure]), abs=0.01)


def test_evaluate_writes_a_mask_under_each_slices_name_and_scores_those_masks(tmp_path):
    names = ("08", "9", "10", "11")
    truth = write_stack(tmp_path / "data" / "testing" / "P1", names=names)
    run = CliRunner().invoke(commands.evaluate, ["scar", str(tmp_path / "data"), "--out", str(tmp_path / "out")])
    assert run.exit_code == 0, run.output
    masks = np.array([Image.open(tmp_path / "out" / "masks" / "P1" / f"{name}.png") for name in names])
    with (tmp_path / "out" / "hearts.csv").open(newline="") as file:
        (row,) = csv.DictReader(file)
    assert 0.75 < float(row["scar_dice"]) == pytest.approx(agreement(masks, truth, INFARCT), abs=1e-4)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "9_gt.png").unlink(), "P1: 9_gt.png is missing"),
        (lambda folder: (folder / "9.png").unlink(), "P1: 9.png is missing"),
        (lambda folder: (folder / "9.png").write_text("text"), "P1: 9.png is missing or unusable"),
        (lambda folder: Image.new("L", (64, 64)).save(folder / "9.png"), "not all of one size"),
        (lambda folder: Image.new("L", (128, 128), 255).save(folder / "9_gt.png"), "must use 0"),
        (shutil.rmtree, "holds no patient folders"),
    ],
)
def test_a_faulty_folder_is_refused_with_its_cause(spoil, message, tmp_path):
    write_stack(tmp_path / "P1")
    spoil(tmp_path / "P1")
    with pytest.raises(UserError, match=message):
        read_stacks(tmp_path)


def test_labels_that_an_editor_saved_with_a_palette_are_read_as_their_numbers(tmp_path):
    truth = write_stack(tmp_path / "P1")
    coloured = Image.fromarray(truth[1])
    coloured.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255])
    coloured.save(tmp_path / "P1" / "9_gt.png")
    assert (read_stacks(tmp_path)[0].labels == truth).all()


@pytest.mark.slow
def test_training_gives_a_bundle_that_loads_and_the_same_command_again_only_rewrites_it(tmp_path):
    write_stack(tmp_path / "data" / "training" / "P1")
    write_stack(tmp_path / "data" / "training" / "N1", infarct=False)
    write_patient(tmp_path / "cines" / "patient001", Phantom(phases=2, pixels=128))
    command = f"scar {tmp_path / 'data'} --cines {tmp_path / 'cines'} --out {tmp_path / 'run'} --minutes 0.005".split()
    identities = []
    for _ in range(2):
        run = CliRunner().invoke(commands.train, command)
        assert run.exit_code == 0, run.output
        manifest = ScarFinder.load(tmp_path / "run" / "bundle", Choice("openvino")).manifest
        identities.append(manifest.identity)
    assert identities[0] == identities[1]
    assert (manifest.training["cines"], len(manifest.training["fingerprints"].split())) == (1, 2)
