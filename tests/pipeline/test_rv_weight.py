import numpy as np

from pipeline.cine.segmentation.ensemble import with_whole_rv
from pipeline.cine.segmentation.preprocessing import best_labels
from pipeline.imaging.contours import Structure


def test_a_speck_in_a_doubtful_rv_becomes_the_whole_and_a_sure_rv_keeps_its_edge():
    sure, speck, unlikely = [0.9] * 9 + [0.4], [0.6] + [0.4] * 9, [0.2] * 10
    scores = np.zeros((1, 3, 4, 1, 10), np.float32)
    scores[0, :, Structure.RV, 0] = sure, speck, unlikely
    scores[:, :, 0] = 1 - scores[:, :, Structure.RV]

    def areas(weight):
        return (best_labels(with_whole_rv(scores, weight)) == Structure.RV).sum(axis=(0, 2, 3)).tolist()

    assert (areas(1), areas(2)) == ([9, 1, 0], [9, 10, 0])
