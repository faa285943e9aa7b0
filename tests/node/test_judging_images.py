"""What the room shows so that strain and the LA can be judged."""

import cv2
import numpy as np
import pytest

from tests.support import studies
from tests.support.reading import client_for
from tests.support.reading_node import tiny_exam
from tests.support.served_node import ServedNode

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    """Posts to the room of a whole exam."""
    with ServedNode(tmp_path_factory.mktemp("node")).served() as node, client_for(node, "ann") as ann:
        job = node.take(studies.flat(tiny_exam()))
        yield lambda path, **body: ann.post(f"/api/read/{job.id}/{path}", json=body).raise_for_status().json()


def test_the_tracks_start_on_the_contours_at_ed_and_follow_the_draft(room):
    shown, tracking = room("preview", known_scene=""), room("tracking", changes={})
    stack, report = shown["scene"]["canvases"][0], shown["report"]
    assert [each["slice"] for each in tracking["tracks"] if each["counts"]] == report["strain"]["slices"] != []
    assert tracking["graphs"][0]["traces"][0]["values"] == report["strain"]["circumferential_pct"]
    track, (ed, es) = next(each for each in tracking["tracks"] if each["counts"]), stack["key_phases"]
    for phase, most_mm in ((ed["phase"], 0.4), (es["phase"], 2.5)):
        place = {"phase": phase, "slice": track["slice"], "label": "endo"}
        (ring,) = next(each["paths"] for each in stack["automatic"] if place.items() <= each.items())
        gaps = [cv2.pointPolygonTest(np.float32(ring), point, True) for point in track["lines"][phase - 1][0]]
        assert np.abs(gaps).mean() < most_mm
    without = [
        {"phase": ed["phase"], "slice": track["slice"], "border": each, "outlines": []} for each in ("endo", "epi")
    ]
    assert track["slice"] not in [each["slice"] for each in room("tracking", changes={"drawn": without})["tracks"]]


def test_each_view_has_its_own_numbers(room):
    shown = room("preview", known_scene="")
    strains = [f"{shown['report']['measurements'][f'lv_gls_{view}_pct']:.1f}%" for view in ("2ch", "4ch")]
    assert [each["sizes"][0]["text"] for each in shown["overlays"][1:]] == strains


def test_the_la_is_proposed_in_both_views_and_counts_only_in_a_draft(room):
    shown = room("preview", known_scene="")
    proposed = [each for canvas in shown["scene"]["canvases"] for each in canvas["proposed"]]
    assert [each["label"] for each in proposed] == ["la", "la"]
    assert (shown["cautions"], [key for key in shown["report"]["measurements"] if key.startswith("la_")]) == ([], [])
    accepted = room("preview", changes={"annotations": proposed})
    assert accepted["problems"] == []
    assert accepted["report"]["measurements"]["la_volume_ml"] > 0
