"""A PNG holds exactly the pixels that it was given."""

import io

import numpy as np
from PIL import Image, ImageSequence

from pipeline.formats.png import as_png

FRAMES = np.random.default_rng(0).integers(0, 256, (3, 21, 35, 3), np.uint8)


def test_a_page_comes_back_unchanged():
    assert np.array_equal(Image.open(io.BytesIO(as_png(FRAMES[0]))), FRAMES[0])


def test_a_loop_comes_back_unchanged_and_at_its_speed():
    loop = Image.open(io.BytesIO(as_png(FRAMES, 40.0)))
    assert np.array_equal([np.asarray(frame) for frame in ImageSequence.Iterator(loop)], FRAMES)
    assert (loop.info["duration"], loop.info["loop"]) == (40, 0)


def test_a_grey_picture_stays_grey():
    assert np.array_equal(Image.open(io.BytesIO(as_png(FRAMES[0, ..., 0]))), FRAMES[0, ..., 0])
