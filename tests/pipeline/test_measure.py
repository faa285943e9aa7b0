import math
import re
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
import pytest
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from scipy import ndimage

from pipeline.body import Body
from pipeline.cine.measurement import catalogue
from pipeline.cine.measurement.measure import measure
from pipeline.cine.measurement.phases import find_ed_and_es
from pipeline.cine.segmented import Cycle
from pipeline.imaging.contours import Contours
from pipeline.imaging.geometry import ANTERIOR_WALL, Geometry, Placement, apical_normal
from pipeline.imaging.series import ImageSeries, Times
from tests.support.hearts import reversed_stack

# A different thickness for each AHA segment, and a different thickening.
ED_MM = np.array([6, 12, 9, 14, 7, 11, 13, 8, 10, 6, 12, 9, 7, 11, 9, 13.0])
THICKENING = np.linspace(0.1, 0.85, 16)


def cylinder(turn=0.0, mirrored=False, pixel_mm=(0.7, 0.7), walls=(ED_MM, ED_MM * (1 + THICKENING))):
    """Six slices, seen from the apex: anterior at the top and the RV on the left, before turning and mirroring."""
    rows, columns = ((np.arange(round(150 / size)) - round(75 / size)) * size for size in pixel_mm)
    x, up = np.meshgrid(-columns if mirrored else columns, -rows)
    radius, angle = np.hypot(x, up), (np.degrees(np.arctan2(up, x)) - turn) % 360
    labels = np.zeros((2, 6, *radius.shape), np.uint8)
    for phase, index in np.ndindex(2, 6):
        level, cavity = index // 2, (28, 20)[phase] - 1.5 * index
        segment = 6 * level + ((angle - 60) % 360 // 60 if level < 2 else (angle - 45) % 360 // 90).astype(int)
        outer = cavity + walls[phase][segment]
        labels[phase, index][(np.abs(angle - 180) < 60) & (radius < outer + 14 - 4 * phase)] = 1
        labels[phase, index][radius < outer] = 2
        labels[phase, index][radius < cavity] = 3
    towards = math.radians(90 + turn)
    anterior = (-math.sin(towards), math.cos(towards) * (-1 if mirrored else 1))
    up, left = ANTERIOR_WALL / np.linalg.norm(ANTERIOR_WALL), np.array([1.0, 0, 0])
    down, across = anterior[0] * up - anterior[1] * left, anterior[1] * up + anterior[0] * left
    origins = tuple(tuple(10 * index * apical_normal(across, down)) for index in range(6))
    geometry = Geometry.placed(Placement(origins, (*across, *down), pixel_mm, 10))
    return ImageSeries(np.zeros(labels.shape, np.float32), geometry), Contours(geometry, labels)


def test_volumes_and_mass_match_the_geometry():
    values = measure(*cylinder(pixel_mm=(0.5, 0.9), walls=(np.full(16, 8.0), np.full(16, 12.0))), Body(180, 80))
    radii = 28 - 1.5 * np.arange(6)
    edv, esv = (math.pi * (r**2).sum() / 100 for r in (radii, radii - 8))
    expected = {
        "lv_edv_ml": edv,
        "lv_esv_ml": esv,
        "lv_ef_pct": 100 * (1 - esv / edv),
        "lv_mass_g": 1.05 * (math.pi * ((radii + 8) ** 2).sum() / 100 - edv),
        "bsa_m2": 2.0,
        "lv_edv_ml_m2": edv / 2,
        "bmi_kg_m2": 24.7,
        "lv_sphericity_ratio": 56 / 60,
        "wall_mean_mm": 8,
    }
    assert {key: values[key] for key in expected} == pytest.approx(expected, rel=0.015)
    # Thickening is stored in whole points, and one point is 2% of this one.
    assert values["thickening_pct"] == pytest.approx(50, abs=1)
    assert values["lv_less_myocardium_ed_ml"] == pytest.approx(
        values["lv_edv_ml"] - values["myocardium_ed_ml"], abs=0.11
    )
    assert values["myocardium_to_rv_es_ratio"] == pytest.approx(
        values["myocardium_es_ml"] / values["rv_esv_ml"], abs=0.01
    )
    assert len(set(catalogue.PAPER_FEATURES)) == 31
    assert len(set(catalogue.GLASS_BOX_BIOMARKERS)) == 17
    assert {*catalogue.PAPER_FEATURES, *catalogue.GLASS_BOX_BIOMARKERS} <= values.keys()


@pytest.mark.parametrize("apex_first", [False, True])
@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turn", [0, 37, 90, 200])
def test_each_aha_segment_gets_its_own_thickness_however_the_heart_lies(turn, mirrored, apex_first):
    cine, masks = cylinder(turn, mirrored)
    values = measure(cine, reversed_stack(masks) if apex_first else masks, Body())
    # A ray on the step between two segments counts towards both, so steps of 5 and 7 mm cost segment 4 up to 0.8 mm.
    errors = np.array([values[key] for key in catalogue.SEGMENT_THICKNESS]) - ED_MM
    assert np.abs(errors).round(1).max() <= 0.8
    assert (values["wall_max_segment"], values["wall_max_mm"]) == (4, pytest.approx(14, abs=0.3))
    assert [values[key] for key in catalogue.SEGMENT_THICKENING] == pytest.approx(100 * THICKENING, abs=13)


def even_cylinder():
    return cylinder(walls=(np.full(16, 8.0), np.full(16, 12.0)))


def thinned(plane, where):
    """The wall cut down to a rim of 2.8 mm, where asked."""
    rim = ndimage.distance_transform_edt(plane != 3) <= 4
    return np.where((plane == 2) & ~rim & where, 0, plane)


def thickening_of(cine, labels):
    values = measure(cine, Contours(cine.geometry, labels), Body())
    return [values.get(key) for key in catalogue.SEGMENT_THICKENING]


ROW, COLUMN = np.indices((214, 214)) - 107
ANTEROSEPTAL, LATERAL = (ROW < 0) & (COLUMN < 0), np.abs(ROW) < COLUMN


@pytest.mark.parametrize(("phase", "where"), [(0, ANTEROSEPTAL), (1, ANTEROSEPTAL), (1, LATERAL), (1, True)])
def test_an_outflow_tract_closed_by_a_token_wall_is_not_taken_for_muscle(phase, where):
    cine, masks = even_cylinder()
    masks.labels[phase, 0] = thinned(masks.labels[phase, 0], where)
    assert thickening_of(cine, masks.labels) == pytest.approx([50] * 16, abs=4)


def test_an_open_ring_is_left_out_of_the_wall():
    cine, masks = cylinder()
    opened, absent = masks.labels.copy(), masks.labels.copy()
    opened[1, 0][(opened[1, 0] == 2) & (ROW < 0)] = 0
    absent[1, 0] = 0
    assert thickening_of(cine, opened) == thickening_of(cine, absent)


def test_a_thin_still_wall_at_the_base_is_not_taken_for_the_outflow_tract():
    cine, masks = even_cylinder()
    for phase, index in np.ndindex(2, 2):
        masks.labels[phase, index] = thinned(masks.labels[phase, index], LATERAL)
    anteroseptal, inferolateral = (thickening_of(cine, masks.labels)[number - 1] for number in (2, 5))
    assert anteroseptal > 45 > 25 > inferolateral


def test_a_descending_base_is_compared_with_itself():
    """A thick base over a thin apex, none of which thickens. In systole the base has left the first slice."""
    wall = np.repeat([14.0, 10, 6], (6, 6, 4))
    cine, masks = cylinder(walls=(wall, wall))
    masks.labels[1] = masks.labels[1, [0, 0, 1, 2, 4, 5]]
    masks.labels[1, 0] = 0
    assert thickening_of(cine, masks.labels) == pytest.approx([0] * 16, abs=14)


def test_segments_whose_cavity_closes_in_systole_get_no_thickening():
    cine, masks = even_cylinder()
    masks.labels[1, 4:][masks.labels[1, 4:] == 3] = 2
    values = measure(cine, masks, Body())
    assert thickening_of(cine, masks.labels) == [pytest.approx(50, abs=4)] * 12 + [None] * 4
    assert values["segment_13_ed_mm"] == pytest.approx(8, abs=0.2)


@pytest.mark.parametrize("turn", [0, 110])
def test_diameters_and_walls_are_taken_from_the_septum_to_the_lateral_wall(turn):
    wall = np.array([8, 13, 13, 8, 7, 7] * 2 + [6.0] * 4)
    values = measure(*cylinder(turn, walls=(wall, wall * 1.4)), Body())
    # A quarter of the way down six slices is the middle of the second.
    expected = {"lv_edd_mm": 53, "lv_esd_mm": 37, "wall_septal_mm": 13, "wall_lateral_mm": 7}
    assert {key: values[key] for key in expected} == pytest.approx(expected, abs=0.4)


def test_indices_and_rates_carry_standard_codes():
    keys = ("lv_sv_ml_m2", "lv_co_l_min_m2", "rv_sv_ml_m2", "rv_co_l_min_m2", "lv_peak_ejection_ml_s")
    found = [Code(*astuple(catalogue.CATALOGUE[key].code)[::-1], "") for key in (*keys, "rv_peak_filling_ml_s")]
    sct, dcm = codes.SCT, codes.DCM
    indices = [sct.StrokeIndex, sct.CardiacIndex, sct.RVStrokeIndex, sct.RVCardiacIndex]
    assert found == [*indices, dcm.PeakEjectionRate, dcm.PeakFillingRate]


def test_nothing_is_assumed_without_body_size_or_heart_rate():
    values = measure(*cylinder(), Body(180, None))
    assert not [key for key in values if key.endswith("_m2") or "_co_" in key or "peak" in key]


def test_output_and_peak_rates_follow_the_heart_rate_and_the_curve():
    cine, masks = cylinder()
    plain = measure(cine, masks, Body())
    curve = plain["lv_esv_ml"] + plain["lv_sv_ml"] * (1 + np.cos(np.arange(40) * 2 * np.pi / 40)) / 2
    beating = Contours(masks.geometry, masks.labels, (0, 20))
    values = measure(replace(cine, times=Times(75, 20)), beating, Body(), Cycle(None, None, curve, curve))
    assert values["lv_co_l_min"] == pytest.approx(plain["lv_sv_ml"] * 0.075, abs=0.06)
    assert (values["lv_peak_ejection_ml_s"], values["lv_peak_filling_ml_s"]) == pytest.approx(
        [plain["lv_sv_ml"] * math.pi / 0.8] * 2, rel=0.01
    )


def test_a_one_phase_spike_is_not_taken_for_ed():
    curve = 100 + 40 * np.cos((np.arange(25) - 24) * 2 * np.pi / 25)
    curve[19] += 45
    ed, es = find_ed_and_es(curve)
    assert ed in (23, 24, 0)
    assert es in (11, 12)


def test_uneven_slices_stand_for_their_own_depth_and_never_for_a_missing_one():
    assert list(Geometry((1, 1), (0, 10, 20, 40, 50)).slab_mm) == [10] * 5
    assert list(Geometry((1, 1), (0, 8, 18, 28)).slab_mm) == [8, 9, 10, 10]


@pytest.mark.parametrize(
    ("recorded", "read", "note"),
    [
        ((1.76, 75), (176, 75), None),
        ((176, 75), (176, 75), None),
        ((1.76, 0), (176, None), "weight (0)"),
        ((0, 75), (None, 75), "height (0)"),
        ((17.6, 75), (None, 75), "height (17.6)"),
        ((1.76, 75000), (176, None), "weight (75000)"),
        ((69, 165), (None, None), "do not fit"),
        ((75, 176), (None, None), "do not fit"),
    ],
)
def test_body_data_is_read_rightly_or_left_out_with_a_reason(recorded, read, note):
    body = Body.from_recorded(*recorded)
    assert (body.height_cm, body.weight_kg) == read
    assert note in body.notes[0] if note else not body.notes


def test_the_manual_gives_every_measurement_with_its_formula_and_code():
    manual = (Path(__file__).parents[2] / "docs" / "measurements.md").read_text()
    rows = {key: row for row in manual.splitlines() if row.startswith("| `") for key in row.split("`")[1::2]}
    for key, definition in catalogue.CATALOGUE.items():
        listed, formula = re.sub(r"^segment_\d\d", "segment_NN", key), definition.formula
        if listed not in rows:
            # An RV measurement may share the row of its LV twin.
            listed, formula = re.sub("^rv_", "lv_", key), formula.replace("RV", "LV")
        assert f"| {formula} |" in rows[listed]
        assert definition.code.value in re.split("[ ;:]", rows[listed])
