from dataclasses import replace

import numpy as np
import torch

from pipeline.cine.labelled.comparison import compare
from pipeline.cine.labelled.folders import read_labelled_case
from pipeline.cine.training.changed import emphasis, share_left_as_drawn
from pipeline.cine.training.tasks import HeartCrops
from pipeline.imaging.contours import Phase, Structure
from tests.support.acdc_folders import write_patient
from tests.support.hearts import HEARTS


def test_a_slice_that_the_readers_changed_is_shown_most_and_its_neighbours_more(tmp_path):
    case = read_labelled_case(write_patient(tmp_path / "case", replace(HEARTS["NOR"], slices=6)))
    found = case.masks.copy()
    found[Phase.ED, 2][found[Phase.ED, 2] == Structure.RV] = 0
    # A contour that lies a pixel aside is another hand's, and no mend.
    found[Phase.ES, 2] = np.roll(found[Phase.ES, 2], 1, axis=1)

    repeats = emphasis(case, compare(case, found).to_mend)
    assert repeats.tolist() == [[1, 2, 6, 2, 1, 1], [1] * 6]
    assert len(HeartCrops([case], torch.device("cpu"), None, {case: repeats})) == repeats.sum()
    assert share_left_as_drawn(case, found) == 1 - 2 / case.masks.any(axis=(2, 3)).sum()
