from dataclasses import replace

import cv2
import nibabel as nib
import numpy as np
import pytest

from pipeline.cine.labelled.comparison import compare
from pipeline.cine.labelled.folders import read_labelled_case
from pipeline.cine.labelled.split import by_patient, deal_folds
from pipeline.cine.training.tuning import completed
from pipeline.errors import UserError
from pipeline.imaging.contours import Phase, Structure
from pipeline.imaging.label_order import LabelOrder
from tests.support import needs
from tests.support.acdc_folders import write_patient
from tests.support.hearts import HEARTS, drawn


def relabelled(folder, ed, es):
    """Each table gives the new value of labels 0 to 3."""
    write_patient(folder, HEARTS["NOR"])
    for path, table in zip(sorted(folder.glob("*_gt.nii.gz")), (ed, es), strict=True):
        image = nib.load(path)
        nib.save(nib.Nifti1Image(np.array(table, np.uint8)[np.asarray(image.dataobj)], None, image.header), path)
    return folder


@pytest.fixture(scope="module")
def lv_only(tmp_path_factory):
    return read_labelled_case(relabelled(tmp_path_factory.mktemp("site") / "case", [0, 0, 2, 3], [0, 0, 0, 3]))


def test_what_a_site_never_drew_is_neither_scored_nor_measured(lv_only):
    found = compare(lv_only, drawn("NOR")[1].labels)
    assert {part: len(overlaps) for part, overlaps in found.overlaps.items()} == {2: 1, 3: 2}
    assert (found.mean("dice"), found.error("lv_ef_pct"), found.error("lv_mass_g")) == (1, 0, 0)
    assert not {"rv_ef_pct", "rv_edv_ml", "myocardium_es_ml"} & (found.expert.keys() | found.ours.keys())


def test_a_refused_case_scores_zero(lv_only):
    found = compare(lv_only, np.zeros_like(lv_only.masks))
    assert (found.mean("dice"), found.ours) == (0, {})


def test_the_networks_fill_in_only_what_was_not_drawn(lv_only):
    truth = drawn("NOR")[1].labels
    too_wide = np.where(truth == Structure.MYOCARDIUM, np.uint8(Structure.LV), truth)
    too_wide[Phase.ED, 0, :3, :3] = Structure.MYOCARDIUM
    filled = completed(lv_only, too_wide)
    assert np.array_equal(filled.masks, truth)
    assert not filled.has(Structure.RV, Phase.ED)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ([0, 3, 2, 1], "surrounds label 1.*--labels lv,myo,rv"),
        ([0, 1, 2, 4], "the label 4"),
        ([0, 0, 0, 1], "no LV cavity"),
    ],
)
def test_labels_that_are_numbered_another_way_are_refused_by_name(table, cause, tmp_path):
    with pytest.raises(UserError, match=f"^odd: .*{cause}"):
        read_labelled_case(relabelled(tmp_path / "odd", table, table))


@pytest.mark.parametrize(("table", "order"), [([0, 3, 2, 1], "lv,myo,rv"), ([0, 2, 3, 1], "LV, RV, myocardium")])
def test_labels_in_the_order_that_is_given_are_read_as_ours(table, order, tmp_path):
    case = read_labelled_case(relabelled(tmp_path / "other", table, table), LabelOrder.parse(order))
    assert np.array_equal(case.masks, drawn("NOR")[1].labels)
    with pytest.raises(UserError, match="--labels rv,myo,lv"):
        read_labelled_case(write_patient(tmp_path / "ours", HEARTS["NOR"]), LabelOrder.parse(order))


@pytest.mark.parametrize("text", ["", "lv,myo", "lv,lv,rv", "lv,myo,rv,la", "3,2,1"])
def test_an_order_must_name_each_structure_once(text):
    with pytest.raises(UserError, match="as in lv,myo,rv"):
        LabelOrder.parse(text)


def test_a_slice_that_one_phase_lacks_counts_as_not_drawn(tmp_path):
    cine, truth = drawn("NOR")
    for phase, numbers in ((Phase.ED, range(8)), (Phase.ES, range(1, 7))):
        for number in numbers:
            stem = tmp_path / f"{phase.name.lower()}_{number + 3:02d}"
            cv2.imwrite(f"{stem}.png", (cine.pixels[truth.phases[phase], number] / 4.5).astype(np.uint8))
            cv2.imwrite(f"{stem}_gt.png", truth.labels[phase, number] * (truth.labels[phase, number] >= 2 + phase))
    case = read_labelled_case(tmp_path)
    assert case.drawn[Phase.ES, :, Structure.LV].tolist() == [False, *[True] * 6, False]
    assert (case.has(Structure.MYOCARDIUM, Phase.ED), case.has(Structure.MYOCARDIUM, Phase.ES)) == (True, False)
    assert compare(case, truth.labels[:, :8]).mean("dice") == 1
    (tmp_path / "es_05.png").unlink()
    with pytest.raises(UserError, match=r"es_05\.png is missing"):
        read_labelled_case(tmp_path)


@pytest.mark.slow
def test_sunnybrooks_folders_give_the_ejection_fractions_of_their_contours():
    case = read_labelled_case(needs.data("sunnybrook", "training", "SC-N-03"))
    assert compare(case, case.masks).expert["lv_ef_pct"] == 61.5


def test_a_person_is_in_one_fold_whether_named_twice_or_copied(tmp_path):
    first = read_labelled_case(write_patient(tmp_path / "a", HEARTS["NOR"], info="Patient: p1\n"))

    def other(name, shift, patient=None):
        return replace(first, name=name, cine=replace(first.cine, pixels=first.cine.pixels + shift), patient=patient)

    cases = [first, other("b", 1), other("later", 2, "p1"), other("copy-of-later", 2), other("c", 3, "p2")]
    assert len(by_patient(cases)) == 3
    assert [[case.name for case in fold] for fold in deal_folds(cases, 3)] == [
        ["a", "copy-of-later", "later"],
        ["b"],
        ["c"],
    ]
