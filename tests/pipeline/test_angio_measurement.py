"""The measurement on simulated arteries, with the true outline, made coarse, in place of the networks'."""

from functools import cache

import cv2
import numpy as np
import pytest
from scipy.signal import find_peaks

from pipeline.angio.analysis import Findings, Lesion
from pipeline.angio.evaluation.run import lesion_figures
from pipeline.angio.lesions import Suspect
from pipeline.angio.measurement.figures import ONE_FRAME, Figures
from pipeline.angio.measurement.frame import MeasuredFrame
from pipeline.angio.measurement.narrowings import REGAINED, SLIGHTEST, distinct_peaks
from pipeline.angio.measurement.reference import reference_diameter
from pipeline.angio.outlines import trace
from pipeline.angio.preprocessing import Field
from pipeline.angio.segments import BY_NUMBER, STENOSIS
from pipeline.angio.tree import Piece
from pipeline.formats.coco import Outline
from tests.support.tubes import Tube

Y, X = np.mgrid[:512, :512]
BACKGROUND = 150 + 50 * np.sin(X / 90) + 15 * np.sin(Y / 23)
FIELD = Field(np.ones((512, 512), bool))
projected = cache(Tube.depth)


def disc(point, radius):
    return np.hypot(X - point[0], Y - point[1]) < radius


def mark_at(point):
    return Suspect(mask := disc(point, 25), 0.9, int(mask.sum()))


def measured(tube, shift=(0, 0), crossed=False, side=512):
    """The frame, its field, and where it narrows in the square."""
    depth, narrowest = projected(tube)
    depth, narrowest = np.roll(depth, shift[::-1], (0, 1)), narrowest + shift
    outline = cv2.GaussianBlur(np.float32(depth > 0), (0, 0), 1.5)
    # The networks lose the vessel at a tight lesion.
    if tube.stenosis_pct >= 80:
        outline[disc(narrowest, 8)] = 0.1
    if crossed:
        depth = depth + 2 * np.sqrt(np.maximum(49 - (Y - narrowest[1] + 0.8 * (X - narrowest[0])) ** 2 / 1.64, 0))
    frame = tube.laid_on(BACKGROUND, depth, np.random.default_rng(0))
    frame, field = cv2.resize(frame, (side, side), interpolation=cv2.INTER_AREA), Field(np.ones((side, side), bool))
    tree = [Piece(BY_NUMBER["2"], outline > 0.45, 1, 1)]
    narrowed = np.float32(disc(narrowest, 25) * (depth > 0) * (outline > 0.01) * 0.3)
    return MeasuredFrame.of(frame, field, 1 - outline[None], narrowed, tree), field, narrowest


def figures_of(tube, others=(), **options):
    key, field, narrowest = measured(tube, **options)
    return Figures.of(key, [mark_at(narrowest)], [each[0] for each in others], field), narrowest


@pytest.mark.parametrize(
    "tube",
    [
        Tube(40),
        Tube(50, diameter=10, blur=0.6),
        Tube(60, eccentricity=1, at=0.7),
        Tube(70, length=70, noise=0.04),
        Tube(80, diameter=18, blur=1.5),
        Tube(90, flat=0.3),
    ],
    ids=lambda tube: f"{tube.stenosis_pct}%",
)
def test_a_narrowing_is_measured_even_below_the_blur(tube):
    figures, narrowest = figures_of(tube)
    (candidate,) = figures.candidates
    assert candidate.diameter_stenosis_pct == pytest.approx(tube.stenosis_pct, abs=5)
    assert candidate.reference_diameter_px == pytest.approx(tube.diameter * (1 - tube.at * 4 / 15), rel=0.07)
    assert 0.6 * tube.length < candidate.length_px < 1.1 * tube.length
    assert np.linalg.norm(candidate.point - narrowest) < 3 + tube.flat * tube.length


@pytest.mark.parametrize("stenosis_pct", [0, 20])
def test_a_mark_on_a_vessel_that_barely_narrows_is_no_candidate(stenosis_pct):
    figures, _ = figures_of(Tube(stenosis_pct))
    (mark,) = figures.other_marks
    assert (figures.candidates, mark.diameter_stenosis_pct) == ([], pytest.approx(stenosis_pct, abs=6))


def test_sizes_and_places_are_in_the_inputs_pixels():
    small, large = (figures_of(Tube(60, eccentricity=1, at=0.7), side=side)[0].candidates[0] for side in (512, 1024))
    assert large.diameter_stenosis_pct == pytest.approx(small.diameter_stenosis_pct, abs=3)
    assert large.reference_diameter_px == pytest.approx(2 * small.reference_diameter_px, rel=0.03)
    assert large.point == pytest.approx(np.multiply(small.point, 2), abs=5)


@pytest.mark.parametrize(("options", "why"), [({"crossed": True}, "overlap"), ({"side": 140}, "too thin")])
def test_what_cannot_be_measured_gets_a_reason_and_no_figure(options, why):
    figures, _ = figures_of(Tube(40), **options)
    (mark,) = figures.other_marks
    assert (figures.candidates, mark.diameter_stenosis_pct) == ([], None)
    assert why in mark.not_measurable


def test_a_mark_where_the_vessel_stops_or_beside_any_vessel_is_not_called_mild():
    key, field, _ = measured(Tube(0))
    figures = Figures.of(key, [mark_at(key.profiles[0].points[-1]), mark_at((450, 60))], [], field)
    ends, nowhere = (mark.not_measurable for mark in figures.other_marks)
    assert ("vessel ends" in ends, "no vessel" in nowhere) == (True, True)


def test_a_lesion_is_followed_as_the_heart_moves_and_gets_the_median_and_the_range():
    others = [measured(Tube(pct), shift) for pct, shift in ((50, (35, -20)), (75, (-30, 40)))]
    (candidate,) = figures_of(Tube(40), others)[0].candidates
    assert candidate.frames_measured == 3
    assert [candidate.diameter_stenosis_pct, *candidate.stenosis_range_pct] == pytest.approx([50, 40, 75], abs=5)


def test_a_narrowing_that_other_frames_do_not_show_is_no_candidate():
    figures, _ = figures_of(Tube(75), [measured(Tube(0), (20, 0)), measured(Tube(0), (0, 20))])
    (mark,) = figures.other_marks
    assert (figures.candidates, mark.diameter_stenosis_pct < 15, mark.stenosis_range_pct[1] > 65) == ([], True, True)


def test_a_lesion_is_measured_on_the_frames_that_show_it_clear():
    clear, hidden = measured(Tube(40)), measured(Tube(40), crossed=True)
    assert clear[0].clarity > hidden[0].clarity
    (candidate,) = figures_of(Tube(40), [clear, clear], crossed=True)[0].candidates
    assert (candidate.frames_measured, candidate.diameter_stenosis_pct) == (2, pytest.approx(40, abs=5))
    assert [mark.not_measurable for mark in figures_of(Tube(40), [hidden, hidden])[0].other_marks] == [ONE_FRAME]


ALONG = np.arange(400)


@pytest.mark.parametrize(
    "diameter",
    [16 - ALONG / 40, np.where(ALONG < 200, 14.0, 8.0), 10 + 6.0 * (ALONG % 100 < 8)],
    ids=["a taper", "a step down at a branch", "bulges where branches leave"],
)
def test_the_reference_makes_no_lesion_of_a_healthy_shape(diameter):
    reference, _ = reference_diameter(diameter, np.ones(400, bool))
    assert (1 - diameter / reference).max() < 0.15


@pytest.mark.parametrize("seed", range(4))
def test_any_map_of_vessels_gives_finite_figures(seed):
    random = np.random.default_rng(seed)
    vessel = np.float32(cv2.resize(random.random((6 + 9 * seed,) * 2), (512, 512)) > 0.8)
    frame = np.uint8(random.integers(0, 1 + 80 * seed, (512, 512)))
    key = MeasuredFrame.of(frame, FIELD, 1 - vessel[None], vessel * disc((256, 256), 150), [])
    figures = Figures.of(key, [mark_at((256, 256))], [key], FIELD)
    assert all(each is None or 0 < each < 60 for curve in figures.curves for each in curve.diameter)
    assert figures.candidates or figures.other_marks


def test_the_evaluation_counts_lesions_before_and_after_the_rule():
    def case(stenosis_pct, labelled):
        figures, narrowest = figures_of(Tube(stenosis_pct))
        outline = Outline(STENOSIS, trace(disc(narrowest, 25)))
        return [outline] if labelled else [], Findings(0, [], [Lesion(outline, None)], [0], figures)

    headline, recorded = lesion_figures([case(75, True), case(20, True), case(0, False), case(40, False)])
    assert (recorded["sensitivity"], recorded["false_marks_per_image"]) == (1, 0.5)
    assert recorded["candidates"].model_dump() == {"sensitivity": 0.5, "false_marks_per_image": 0.25}
    assert headline["Share of lesions found by marks that hold a candidate"] == 0.5
    assert headline["Labelled lesions, share at 30% or more"] == 0.5
    assert headline["Named segments outside them, share at 30% or more"] == 0.25


def test_the_peaks_of_a_curve_are_those_that_scipy_finds():
    random = np.random.default_rng(0)
    found = 0
    for _ in range(300):
        # In coarse steps, so that tops are level and peaks are equal.
        stenosis = random.integers(0, 8, random.integers(1, 30)) * 7.0
        peaks, shapes = find_peaks(np.r_[0, stenosis, 0], height=SLIGHTEST, prominence=0)
        expected = peaks[shapes["prominences"] >= REGAINED * shapes["peak_heights"]] - 1
        assert distinct_peaks(stenosis).tolist() == expected.tolist()
        found += len(expected)
    assert found > 300
