from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from pipeline.body import Body
from pipeline.cine.analysis import quantify, segment
from pipeline.cine.manifest import Fusion, QualitySpec
from pipeline.cine.measurement.measure import measure
from pipeline.cine.quality.checks import check_quality
from pipeline.cine.quality.defaults import LIMITS
from pipeline.cine.quality.pools import pool_signals
from pipeline.cine.quality.signals import image_signals
from pipeline.cine.segmentation.anatomy import tidy
from pipeline.cine.segmentation.ensemble import fuse, weight_grid
from pipeline.cine.segmented import ChosenPhases, Cycle, Doubts, Segmented
from pipeline.imaging.contours import Contours, DrawnBy, Phase, Structure
from pipeline.logistic import Logistic
from tests.support.hearts import analyzed, drawn, reversed_stack


def quality_of(models, edit=None, cine=None, **parts):
    drawn_cine, truth = drawn("NOR")
    labels = truth.labels.copy()
    if edit:
        edit(labels)
    masks = Contours(truth.geometry, labels, truth.phases)
    return check_quality(
        cine or drawn_cine, Segmented(masks, **parts), measure(drawn_cine, masks, Body()), models.manifest.quality
    )


def test_true_masks_pass(models):
    assert quality_of(models).reasons == ()


@pytest.mark.parametrize(("apex_first", "number"), [(False, 1), (True, 10)])
def test_much_rv_above_the_lv_asks_for_a_look_unless_a_person_drew_it(apex_first, number, models):
    cine, truth = drawn("NOR")
    labels = truth.labels.copy()
    labels[Phase.ED, 0] = labels[Phase.ED, 1] == Structure.RV
    masks = replace(truth, labels=labels, drawn_by=DrawnBy.BUNDLE)
    if apex_first:
        masks = replace(reversed_stack(masks), drawn_by=DrawnBy.BUNDLE)
        cine = replace(cine, pixels=cine.pixels[:, ::-1], geometry=masks.geometry)

    def about_it(segmented):
        quality = check_quality(cine, segmented, measure(cine, segmented.contours, Body()), models.manifest.quality)
        return [f"slice {number} at end-diastole" in reason for reason in quality.reasons if "above the LV" in reason]

    mended = masks.labels.copy()
    mended[Phase.ED, number - 1] = np.roll(mended[Phase.ED, number - 1], 1, axis=0)
    assert about_it(Segmented(masks)) == [True]
    assert about_it(Segmented(masks).redrawn(mended, DrawnBy.READER)) == []
    assert about_it(Segmented(replace(masks, drawn_by=DrawnBy.FILE))) == []


def break_ring(labels):
    labels[1, 3, :66][labels[1, 3, :66] == 2] = 0


def shift_slice(labels):
    labels[:, 4] = np.roll(labels[:, 4], 20, axis=-1)


def lose_slice(labels):
    labels[0, 4] = 0


def lose_muscle(labels):
    for index in range(9):
        labels[1, index][(labels[1, index] == 2) & (ndimage.distance_transform_edt(labels[1, index] != 3) > 3)] = 0


def swap_phases(labels):
    labels[:] = labels[::-1].copy()


def lose_rv(labels):
    labels[labels == 1] = 0


@pytest.mark.parametrize(
    ("edit", "reason", "diagnosis"),
    [
        (break_ring, "does not close around the LV cavity on slice 4 at end-systole", True),
        (shift_slice, "The heart on slice 5 at end-", True),
        (lose_muscle, "myocardial volume differs too much", True),
        (lose_slice, "No LV is drawn on slice 5 at end-diastole", False),
        (swap_phases, "LV is no smaller at end-systole", False),
        (lose_rv, "RV is too small to be real", False),
    ],
)
def test_each_fault_is_named_with_its_place(edit, reason, diagnosis, models):
    quality = quality_of(models, edit)
    assert reason in " ".join(quality.reasons)
    assert quality.supports_diagnosis is diagnosis


def test_disagreement_and_islands_are_named_with_their_place(models):
    none, much = np.zeros((2, 10)), np.zeros((2, 10))
    much[1, 2] = 60
    for doubts in (Doubts(much, none, none, none, 0), Doubts(none, none, none, much, 0)):
        (reason,) = quality_of(models, doubts=doubts).reasons
        assert reason.endswith(", most on slice 3 at end-systole.")


def amounts(phase, index, ml):
    by_image = np.zeros((2, 10))
    by_image[phase, index] = ml
    return by_image


def test_a_slice_gets_one_reason_which_names_each_contour_once_and_the_weightiest_first(models):
    lv, rv = amounts(Phase.ES, 2, 40), amounts(Phase.ED, 2, 90)
    assert quality_of(models, doubts=Doubts(lv, rv, lv, lv, 30)).reasons == (
        "The networks disagree on the RV cavity, most on slice 3 at end-diastole. "
        "The networks disagree on the LV cavity, most on slice 3 at end-systole.",
    )


@pytest.mark.parametrize(("lv_ml", "rv_ml", "order"), [(160, 90, ["LV", "RV"]), (40, 90, ["RV", "LV"])])
def test_the_reason_that_could_move_a_number_most_comes_first(lv_ml, rv_ml, order, models):
    lv, rv, none = amounts(Phase.ES, 5, lv_ml), amounts(Phase.ES, 2, rv_ml), amounts(0, 0, 0)
    *disputes, ring = quality_of(models, break_ring, doubts=Doubts(lv, rv, none, none, 0)).reasons
    assert [reason.split()[5] for reason in disputes] == order
    assert "does not close" in ring


def test_a_jagged_curve_names_its_phase(models):
    curve = 100 + 30 * np.cos(np.arange(25) * 2 * np.pi / 25)
    curve[7] += 40
    assert "jumps at phase 8" in " ".join(quality_of(models, cycle=Cycle(None, None, curve, curve)).reasons)


@pytest.mark.parametrize(("lowest", "doubted"), [(4, False), (5, False), (7, True)])
def test_an_es_far_from_the_lowest_volume_asks_for_review(lowest, doubted, models):
    assert drawn("NOR")[1].phases == (0, 4)
    curve = np.interp(np.arange(10), [0, lowest, 10], [130, 50, 130])
    reasons = quality_of(models, cycle=Cycle(None, None, curve, curve)).reasons
    assert any("than at phase 5, which was taken for end-systole" in reason for reason in reasons) is doubted


def test_redrawing_the_disputed_slice_settles_the_dispute(models):
    cine, truth = drawn("NOR")
    none, much = np.zeros((2, 10)), np.zeros((2, 10))
    much[1, 2] = 60
    disputed, labels = Segmented(truth, doubts=Doubts(much, none, none, none, 30)), truth.labels.copy()
    labels[1, 2] = labels[1, 3]
    assert len(quantify(cine, disputed, Body(), models).quality.reasons) == 1
    assert quantify(cine, disputed.redrawn(labels, DrawnBy.READER), Body(), models).quality.reasons == ()


def halve(plane, structure, instead):
    rows = np.nonzero(plane == structure)[0]
    plane[: int(np.median(rows))][plane[: int(np.median(rows))] == structure] = instead


def leave_a_speck(plane, structure, instead):
    depth = ndimage.distance_transform_edt(plane == structure)
    plane[(plane == structure) & (ndimage.distance_transform_edt(depth < depth.max()) > 2)] = instead


@pytest.mark.parametrize("apex_first", [False, True])
@pytest.mark.parametrize("spoil", [halve, leave_a_speck])
@pytest.mark.parametrize(("side", "structure", "instead"), [("RV", 1, 0), ("LV", 3, 2)])
@pytest.mark.parametrize(("phase", "index"), [(0, 0), (0, 3), (1, 0), (1, 1)])
def test_a_contour_that_ends_inside_bright_blood_is_named(phase, index, side, structure, instead, spoil, apex_first):
    cine, masks = drawn("RV" if side == "RV" else "DCM")
    masks = replace(masks, labels=masks.labels.copy())
    name, number = f"{side.lower()}_in_blood", masks.labels.shape[1] - index if apex_first else index + 1
    assert pool_signals(cine, masks)[name].value < 0.05
    spoil(masks.labels[phase, index], structure, instead)
    masks = replace(masks)
    if apex_first:
        cine, masks = replace(cine, pixels=cine.pixels[:, ::-1]), reversed_stack(masks)
    signal = pool_signals(cine, masks)[name]
    assert signal.value > LIMITS[name]
    assert signal.place == f"slice {number} at {Phase(phase).words}"


def test_a_speck_in_the_pool_asks_for_review_whatever_the_bundles_age(models):
    cine, truth = drawn("NOR")
    labels, spec = truth.labels.copy(), models.manifest.quality
    leave_a_speck(labels[1, 0], 1, 0)
    released = QualitySpec(
        limits={
            name: limit for name, limit in spec.limits.items() if name not in (*LIMITS, "base_undrawn", "base_left_out")
        },
        base=Logistic(weights={"lv_ed": 1.0, "length_dm": -3.0}, intercept=0),
    )
    masks = replace(truth, labels=labels)
    for each in (spec, released):
        quality = check_quality(cine, Segmented(masks), measure(cine, masks, Body()), each)
        assert quality.reasons == ("The RV contour ends inside bright blood on slice 1 at end-systole.",)


def test_slight_noise_is_only_a_note(models):
    cine, truth = drawn("NOR")
    spec = models.manifest.quality
    limits = spec.limits | {"noise": image_signals(cine, truth)["noise"].value / 1.2}
    spec = spec.model_copy(update={"limits": limits})
    quality = check_quality(cine, Segmented(truth), measure(cine, truth, Body()), spec)
    assert quality.reasons == ()
    assert "noisier" in quality.notes[0]


def test_unequal_stroke_volumes_alone_are_only_a_note(models):
    def still_rv(labels):
        labels[1, :3][(labels[0, :3] == 1) & (labels[1, :3] == 0)] = 1

    quality = quality_of(models, still_rv)
    assert quality.reasons == ()
    assert "leaking valve" in quality.notes[0]


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda pixels: ndimage.gaussian_filter(pixels, (0, 0, 3, 3)), "more blurred"),
        (lambda pixels: pixels + np.random.default_rng(0).normal(0, 150, pixels.shape).astype(np.float32), "noisier"),
    ],
)
def test_an_image_unlike_the_training_data_is_flagged(spoil, reason, models):
    cine = drawn("NOR")[0]
    assert reason in " ".join(quality_of(models, cine=replace(cine, pixels=spoil(cine.pixels))).reasons)


def test_tidying_removes_islands_holes_and_the_atrium_and_keeps_the_heart():
    truth = drawn("NOR")[1].labels[0]
    messy = truth.copy()
    messy[4, 5:10, 5:10] = 3
    messy[3, 66, 80] = 0
    assert np.array_equal(tidy(messy), truth)
    messy[0][messy[0] == 2] = 0
    assert not (tidy(messy)[0] == 3).any()


def test_the_three_fusion_rules():
    def scores(*values):
        return np.array(values, np.float32).reshape(-1, 1, 1)

    members = {"a": scores(0.4, 0.6), "b": scores(0.4, 0.6), "c": scores(1, 0)}
    labels = [fuse(members, {"a": 0.45, "b": 0.45, "c": 0.1}, rule).argmax() for rule in Fusion]
    assert labels == [0, 1, 1]
    assert fuse(members, {"a": 0.3, "b": 0.3, "c": 0.4}, Fusion.WEIGHTED_AVERAGE).argmax() == 0
    assert fuse(members, {"a": 0.3, "b": 0.3, "c": 0.4}, Fusion.WEIGHTED_MAJORITY).argmax() == 1
    grid = weight_grid(["unet", "residual", "attention"])
    assert {"unet": 0.3, "residual": 0.4, "attention": 0.3} in grid
    assert all(sum(weights.values()) == pytest.approx(1) and min(weights.values()) >= 0 for weights in grid)


@pytest.mark.slow
@pytest.mark.parametrize("shift", [(0, 0), (-40, 45)])
def test_the_network_measures_the_phantom_wherever_it_lies(shift, models):
    cine, truth = drawn("NOR")
    wide = np.roll(np.pad(cine.pixels, ((0, 0), (0, 0), (50, 50), (50, 50))), shift, axis=(2, 3))
    found, expected = analyzed(replace(cine, pixels=wide), models).measurements, measure(cine, truth, Body())
    assert found["lv_edv_ml"] == pytest.approx(expected["lv_edv_ml"], rel=0.1)
    assert found["lv_ef_pct"] == pytest.approx(expected["lv_ef_pct"], abs=5)
    assert found["lv_esv_ml"] == pytest.approx(expected["lv_esv_ml"], rel=0.15)
    assert found["lv_mass_g"] == pytest.approx(expected["lv_mass_g"], rel=0.1)


def test_a_readers_phases_and_left_out_slice_are_used(models):
    masks = segment(drawn("NOR")[0], models, ChosenPhases(9, 3)).leaving_out([0]).contours
    assert masks.phases == (9, 3)
    assert list(masks.labels.any(axis=(0, 2, 3))[:2]) == [False, True]
