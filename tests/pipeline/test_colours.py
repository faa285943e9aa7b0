import cv2
import numpy as np
import pytest

from pipeline.imaging.colours import DIVERGING, EMBER, LAGOON, ColourScale


def lightness_of(stops):
    """In CIELAB, by another library than made the palettes."""
    colours = ColourScale(stops=stops, low=0, high=1, unit="").coloured(np.linspace(0, 1, 9))
    return cv2.cvtColor(colours[None].astype("f4") / 255, cv2.COLOR_RGB2Lab)[0, :, 0]


@pytest.mark.parametrize("stops", [EMBER, LAGOON, DIVERGING[16:], DIVERGING[16::-1]])
def test_a_palette_grows_lighter_in_even_steps(stops):
    steps = np.diff(lightness_of(stops))
    assert steps == pytest.approx(steps.mean(), rel=0.3)


def test_what_was_not_measured_is_black_and_what_is_off_the_scale_has_its_ends_colour():
    scale = ColourScale(stops=("#102030", "#ffffff"), low=0, high=100, unit="ms", blank=0)
    assert [scale.ink(value) for value in (0, np.nan, -5, 900)] == ["#000000", "#000000", "#102030", "#ffffff"]
