"""What counts as the same question."""

import numpy as np

from pipeline.imaging.remembering import remembered


def test_an_answer_is_used_again_only_for_equal_arguments():
    asked = []
    answer = remembered(lambda *arguments: asked.append(arguments) or len(asked))
    image = np.zeros((2, 3), np.uint8)
    assert answer(image, 1.5) == answer(image.copy(), 1.5) == 1
    assert [answer(image, 2.0), answer(image.reshape(3, 2), 1.5), answer(image.view(bool), 1.5)] == [2, 3, 4]
    image[1, 1] = 1
    assert answer(image, 1.5) == 5
