"""Which of a study's images are the late-enhancement stack, which are shown, and which are neither."""

from datetime import date
from pathlib import Path

import numpy as np
import pytest

from dicom_io.study.inventory import inventory_of
from dicom_io.study.late_enhancement import find_late_enhancement
from dicom_io.write.phantom_study import phantom_study
from dicom_io.write.scar.phantom_series import late_series
from pipeline.cine.phantom import Phantom
from pipeline.cine.phantom.long_axis import PhantomView
from pipeline.cine.phantom.stack import TO_APEX
from tests.support.studies import changed, flat, new_series

HEART = Phantom(phases=1, pixels=16, slices=8)
LIKE = phantom_study(HEART, date(2026, 1, 1))[0]
FOUR_CHAMBER = PhantomView.named(HEART, "4ch").placement


def series(number, psir=False, placement=HEART.placement, **values):
    return changed(
        late_series(np.zeros((len(placement.origins), 16, 16)), psir, placement, 700, LIKE, number), **values
    )


def one_for_each_slice(images, first):
    names = ("base", "mid", "apex")
    return flat(
        new_series([image], SeriesNumber=first + 2 * index, SeriesDescription=f"SA {names[index // 3]}")
        for index, image in enumerate(images)
    )


def found_in(*groups, normal=TO_APEX):
    headers = [(Path(str(index)), image) for index, image in enumerate(flat(groups))]
    return find_late_enhancement(inventory_of(headers), normal)


def numbers(images):
    return images and [frame.series_number for frame in images.frames]


@pytest.mark.parametrize("normal", [TO_APEX, None], ids=["with a cine", "alone"])
def test_the_psir_stack_is_measured_with_its_magnitude_beside_it_and_a_long_axis_view_is_shown(normal):
    found = found_in(series(20), series(21, psir=True)[::-1], series(22, placement=FOUR_CHAMBER), normal=normal)
    assert (numbers(found.stack), numbers(found.magnitude)) == ([21] * 8, [20] * 8)
    assert [frame.instance_number for frame in found.stack.frames] == list(range(1, 9))
    assert (found.stack.is_psir, [numbers(each) for each in found.views], found.left_out) == (True, [[22]], {})


def test_a_series_for_each_slice_makes_a_stack_in_which_a_repeat_takes_its_slices_place():
    magnitude, psir = one_for_each_slice(series(0), 20), one_for_each_slice(series(0, psir=True), 21)
    again = new_series(psir[2:3], SeriesNumber=50, InversionTime=330)
    found = found_in(magnitude, psir, again)
    assert numbers(found.stack) == [21, 23, 50, 27, 29, 31, 33, 35]
    assert numbers(found.magnitude) == list(range(20, 36, 2))
    assert list(found.left_out) == [psir[2].SeriesInstanceUID]


def test_both_kinds_in_one_series_or_told_apart_only_by_name_are_never_mixed():
    magnitude = series(20, SeriesDescription="PSIR")
    together = series(20, psir=True, SeriesInstanceUID=magnitude[0].SeriesInstanceUID, SeriesDescription="PSIR")
    named = series(19, SeriesDescription="tfl_psir_SA_PSIR")
    for plain, signed in ((magnitude, together), (series(20, SeriesDescription="tfl_psir_SA_MAG"), named)):
        found = found_in(plain, signed)
        assert {frame.sop_uid for frame in found.stack.frames} == {each.SOPInstanceUID for each in signed}
        assert found.magnitude is not None


def test_a_whole_stack_is_not_broken_up_by_a_later_slice_between_its_own_and_a_second_pass_replaces_it():
    between = series(30)[3]
    between.ImagePositionPatient = (np.array(between.ImagePositionPatient, float) + 5 * TO_APEX).round(3).tolist()
    assert numbers(found_in(series(20), [between]).stack) == [20] * 8
    assert numbers(found_in(series(20), series(25), [between]).stack) == [25] * 8


def _repeated(times, **values):
    images = series(40, SeriesDescription="other")
    return flat(
        new_series(images, SeriesInstanceUID=images[0].SeriesInstanceUID, **{k: f(t) for k, f in values.items()})
        for t in times
    )


LOOK_ALIKES = {
    "early by name": lambda: series(40, SeriesDescription="EGE SA"),
    "early by its inversion time": lambda: series(40, SeriesDescription="tfi SA", InversionTime=600),
    "a localiser": lambda: series(40, SeriesDescription="SA localizer"),
    "a TI scout": lambda: _repeated(range(100, 600, 40), InversionTime=str, TriggerTime=str),
    "a T1 map's images": lambda: _repeated((100, 180, 1100, 2100, 3100), InversionTime=str),
    "perfusion": lambda: _repeated(range(0, 12000, 900), TriggerTime=str),
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_what_only_looks_like_it_is_neither_measured_nor_shown(name):
    other = LOOK_ALIKES[name]()
    assert found_in(other).shown == []
    assert [numbers(each) for each in found_in(series(20), other).shown] == [[20] * 8]


def test_a_later_stack_with_a_long_inversion_time_and_too_few_slices_are_only_shown():
    found = found_in(series(20), series(30, psir=True, InversionTime=600))
    assert (numbers(found.stack), [numbers(each) for each in found.views]) == ([20] * 8, [[30] * 8])
    found = found_in(series(20)[3:5])
    assert (found.stack, len(found.views)) == (None, 1)
