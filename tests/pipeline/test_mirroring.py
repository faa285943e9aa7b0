import numpy as np
import pytest

from pipeline.cine.segmentation.mirroring import AGREED_MM2, over_views
from pipeline.imaging.contours import Structure

SIDE = 32


class Member:
    """Draws a structure wherever the middle slice is over its threshold, and keeps what it was shown."""

    def __init__(self, threshold=0.5, structure=Structure.LV):
        self.threshold, self.structure, self.shown = threshold, structure, []

    def __call__(self, images):
        self.shown.append(np.array(images))
        scores = np.zeros((len(images), 4, SIDE, SIDE), np.float32)
        scores[:, self.structure] = images[:, 1] > self.threshold
        scores[:, 0] = 1 - scores[:, self.structure]
        return scores

    @property
    def batches(self):
        return [len(each) for each in self.shown]


def with_faint_pixels(*counts):
    """Images that no mirror leaves alike, each with a bright corner, and so many pixels that are in doubt."""
    images = np.zeros((len(counts), 3, SIDE, SIDE), np.float32)
    images[:, 0, 0, 0], images[:, 1, -4:, :6] = 1, 1
    for image, count in zip(images, counts, strict=True):
        image[1].reshape(-1)[:count] = 0.4
    return images


@pytest.mark.parametrize("structure", Structure)
def test_only_the_images_in_dispute_are_seen_again(structure):
    members = {"bold": Member(0.3, structure), "plain": Member(0.5, structure), "shy": Member(0.7, structure)}
    images = with_faint_pixels(0, AGREED_MM2 + 1, AGREED_MM2, 400)

    means = over_views(members, images, 2, pixel_mm2=1)

    for name, member in members.items():
        assert member.batches == [4, 2]
        assert np.array_equal(means[name][:, structure], images[:, 1] > member.threshold)


@pytest.mark.parametrize(("pixel_mm2", "batches"), [(1, [1]), (2, [1, 1])])
def test_a_dispute_is_measured_in_millimetres(pixel_mm2, batches):
    members = {"bold": Member(0.3), "shy": Member(0.7)}

    over_views(members, with_faint_pixels(100), 2, pixel_mm2)

    assert members["bold"].batches == batches


def test_an_image_in_dispute_gets_the_mean_of_its_views():
    def left_half_only(images):
        return Member(0.3)(images * (np.arange(SIDE) < SIDE // 2))

    images = with_faint_pixels(0, 640)

    agreed, disputed = over_views({"lopsided": left_half_only, "shy": Member(0.7)}, images, 2, 1)["lopsided"]

    assert np.array_equal(agreed[Structure.LV], images[0, 1] > 0.3)
    assert np.array_equal(disputed[Structure.LV], (images[1, 1] > 0.3) / 2)


def test_the_leading_images_are_seen_again_though_the_members_agree():
    members, images = {"bold": Member(0.3), "shy": Member(0.7)}, with_faint_pixels(1, 2, 3, 400)

    over_views(members, images, 2, 1, leading_in_full=2)

    assert np.array_equal(members["bold"].shown[1], np.flip(images[[0, 1, 3]], (1, 2, 3)))


def test_members_begin_with_different_views():
    members = {name: Member() for name in "abc"}

    over_views(members, with_faint_pixels(0), 2, 1)

    assert len({member.shown[0].tobytes() for member in members.values()}) == 3


def test_a_member_alone_takes_every_view():
    over_views({"alone": (member := Member())}, with_faint_pixels(0), 4, 1)

    assert len({each.tobytes() for each in member.shown}) == 4


def test_a_bundle_of_one_view_sees_no_mirror():
    members, images = {"bold": Member(0.3), "shy": Member(0.7)}, with_faint_pixels(400)

    over_views(members, images, 1, 1)

    assert all(np.array_equal(member.shown, [images]) for member in members.values())
