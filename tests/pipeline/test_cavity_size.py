import numpy as np
import pytest

from pipeline.body import Body
from pipeline.cine.labelled.case import LabelledCase, labels_in
from pipeline.cine.training.cavity_size import at_size_of
from pipeline.imaging.contours import Phase, Structure
from pipeline.imaging.geometry import Geometry
from pipeline.imaging.series import ImageSeries

RADIUS = np.hypot(*np.indices((64, 64)) - 31.5)


def hearts(ed_radii, es_radii):
    cavities = np.array([ed_radii, es_radii])[..., None, None] > RADIUS
    masks = np.where(cavities, Structure.LV, 0).astype(np.uint8)
    masks[Phase.ED][~cavities[Phase.ED] & (RADIUS < 26)] = Structure.MYOCARDIUM
    return masks


def case_of(masks):
    cine = ImageSeries(np.zeros(masks.shape, np.float32), Geometry((1, 1), (0, 10, 20)), given_frames=(1, 2))
    return LabelledCase("case", cine, Body(), None, masks, labels_in(masks, over=(2, 3)))


def areas(masks):
    return (masks == Structure.LV).sum(axis=(1, 2, 3))


@pytest.mark.parametrize("radius", [18, 22])
def test_cavities_take_the_networks_size_at_ed_and_keep_the_readers_ejection_fraction(radius):
    case, found = case_of(hearts([20] * 3, [14] * 3)), hearts([radius] * 3, [8] * 3)
    made = at_size_of({case: found})[case]
    ed, es = areas(made.masks)
    assert ed == areas(found)[Phase.ED]
    assert es / ed == pytest.approx(areas(case.masks)[Phase.ES] / areas(case.masks)[Phase.ED], abs=0.002)
    assert RADIUS[made.masks[Phase.ED, 0] == Structure.LV].max() < radius + 0.5
    # The wall keeps its outer edge, and is not made up where the readers drew none.
    assert np.array_equal(made.masks[Phase.ED] > 0, case.masks[Phase.ED] > 0)
    assert not (made.masks[Phase.ES] == Structure.MYOCARDIUM).any()


def test_a_slice_beyond_the_networks_last_teaches_nothing_and_does_not_count_for_the_size():
    case = case_of(hearts([20] * 3, [14] * 3))
    made = at_size_of({case: hearts([0, 20, 20], [14] * 3)})[case]
    assert made.drawn.any(axis=2).tolist() == [[False, True, True], [True] * 3]
    assert np.array_equal(made.masks, case.masks)
