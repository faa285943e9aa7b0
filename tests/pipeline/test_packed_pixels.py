import gzip

import numpy as np
import pytest

from pipeline.cine.pages.images import ReportImages
from pipeline.formats.pixels import load_pixels, save_pixels
from pipeline.imaging.contours import DrawnBy

RANDOM = np.random.default_rng(0)
WHOLE = RANDOM.integers(0, 65536, (4, 3, 9, 7)).astype(np.float32)
KINDS = {
    "whole numbers": WHOLE,
    "transposed": WHOLE.swapaxes(2, 3),
    "negative": WHOLE - 100_000,
    "a fraction in the last phase": np.concatenate([WHOLE, WHOLE[:1] / 3]),
    "minus zero": -np.zeros_like(WHOLE),
    "any bits": RANDOM.integers(0, 2**32, WHOLE.shape, np.uint32).view(np.float32),
    "no phases": WHOLE[:0],
}


@pytest.mark.parametrize("kind", KINDS)
def test_pixels_come_back_bit_for_bit(kind, tmp_path):
    save_pixels(KINDS[kind], path := tmp_path / "series.packed")
    loaded = load_pixels(path)
    assert (loaded.shape, loaded.dtype, loaded.tobytes()) == (KINDS[kind].shape, np.float32, KINDS[kind].tobytes())


def test_what_stands_still_is_stored_once(tmp_path):
    still = RANDOM.integers(0, 4096, (1, 2, 64, 64)).astype(np.float32)
    save_pixels(still.repeat(20, axis=0), path := tmp_path / "series.packed")
    assert path.stat().st_size < 2 * (2 * still.size)


def test_a_damaged_file_is_not_taken_for_pixels(tmp_path):
    save_pixels(WHOLE, path := tmp_path / "series.packed")
    content = bytearray(path.read_bytes())
    content[-6] ^= 1
    path.write_bytes(content)
    with pytest.raises(OSError, match="CRC"):
        load_pixels(path)


def test_a_pickle_is_not_loaded(tmp_path):
    with gzip.open(path := tmp_path / "series.packed", "wb") as file:
        np.save(file, np.array([{}]))
    with pytest.raises(ValueError, match="allow_pickle"):
        load_pixels(path)


def test_the_unpacked_report_images_of_an_earlier_version_open_and_carry_over(tmp_path):
    labels = RANDOM.integers(0, 4, WHOLE.shape, np.uint8)
    arrays = {"images": WHOLE[:2], "labels": labels[:2], "loop_images": WHOLE / 7, "loop_labels": labels}
    np.savez(tmp_path / "old.npz", pixel_mm=(1.0, 1.0), slice_positions_mm=(0.0, 8.0, 16.0), **arrays)
    ReportImages.load(tmp_path / "old.npz", None, (0, 2), DrawnBy.BUNDLE).save(tmp_path / "new.npz")
    loaded = ReportImages.load(tmp_path / "new.npz", None, (0, 2), DrawnBy.BUNDLE)
    for name, array in arrays.items():
        np.testing.assert_array_equal(getattr(loaded, name), array, strict=True)
