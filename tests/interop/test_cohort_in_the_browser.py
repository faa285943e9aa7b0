"""A real cohort's page, opened from its file."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from config.settings import Settings
from node.batch import run as batch
from node.batch.record import RECORD_FILE
from node.batch.subjects import Subjects
from pipeline.about import VERSION
from tests.support.acdc_folders import write_patient
from tests.support.hearts import HEARTS
from tests.support.light_bundle import light_bundle
from tests.support.tables import rows_of
from tests.support.toy_batch import Here

pytestmark = pytest.mark.slow
NAME = "<b>#1 ü"
COPIES = [f"copy{number}" for number in range(5, 13)]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """One heart, eight copies of its result with other EFs, and an input that is not there."""
    folder = tmp_path_factory.mktemp("cohort")
    out, heart = folder / "out", write_patient(folder / NAME, HEARTS["NOR"])
    (table := folder / "subjects.csv").write_text(f"ID;Sex;Age;Weight\n{NAME};F;44;60,5\n")
    settings = Settings(data_dir=out, cine={"bundle": light_bundle()}, analysis={"workers": 1})
    options = batch.Options(pictures=False, subjects=Subjects(table))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batch, "BatchWorkers", Here)
        list(batch.analyze_all(settings, [heart], out, lambda _: None, options))
        for number, more in enumerate((-3, -2, -1, 1, 2, 3, 4, -50), start=5):
            path = shutil.copytree(out / NAME, out / f"copy{number}") / RECORD_FILE
            record = json.loads(path.read_text())
            record["row"]["lv_ef_pct"] += more
            path.write_text(json.dumps(record))
        list(batch.analyze_all(settings, [folder / "absent"], out, lambda _: None, batch.Options()))
    return out


def test_the_subject_counts_as_recorded_and_the_segments_that_need_no_orientation_are_given(out):
    result = json.loads((out / NAME / "result.json").read_text())
    assert result["subject"] == {"sex": "F", "age_years": 44, "height_cm": 176, "weight_kg": 60.5}
    assert result["measurements"]["bmi_kg_m2"] == round(60.5 / 1.76**2, 1)
    assert ("adult women" in result["ranges_note"], result["corrections"]) == (True, [])
    assert "The table of subjects gave the sex, age and weight. The input itself has weight 75 kg." in result["notes"]

    (row,) = (each for each in rows_of(out / "summary.csv") if each["case"] == NAME)
    assert (row["software_version"], row["sex"], row["lv_ef_pct_automatic"]) == (VERSION, "F", row["lv_ef_pct"])
    segments = result["unoriented_segments"]
    given = {key: float(row[key]) for key in segments if row[key] and key.endswith("_ed_mm")}
    assert given == {key: segments[key] for key in ("segment_14_ed_mm", "segment_16_ed_mm")}
    septal = (segments["segment_08_ed_mm"] + segments["segment_09_ed_mm"]) / 2
    assert float(row["mid_septal_ed_mm"]) == pytest.approx(septal)


def test_it_shows_sorts_and_filters_with_nothing_but_itself(out, browser, screenshot):
    with browser.new_context(offline=True, viewport={"width": 1440, "height": 900}) as context:
        page, heard = context.new_page(), []
        page.on("console", lambda message: heard.append(message.text))
        page.on("pageerror", heard.append)
        page.on("request", lambda request: request.url.startswith("data:") or heard.append(request.url))
        page.goto(address := (out / "index.html").as_uri())
        names = page.locator("tbody tr:visible .case b")
        assert names.all_inner_texts()[:2] == ["absent", "copy12"]
        expect(page.locator(".outlier")).to_have_count(1)
        row = page.locator("tbody tr", has_text=NAME)
        expect(row.locator(".pictures small")).to_contain_text(
            [f"{level} {phase}" for level in ("base", "mid", "apex") for phase in ("ED", "ES")]
        )
        row.get_by_role("button").click()
        middle = row.locator("svg").nth(2)
        assert middle.bounding_box()["width"] > 250
        # The cavity lies within the wall, and at the size that it was drawn.
        _, wall, cavity = middle.locator("path").evaluate_all("paths => paths.map(each => each.getBBox().width)")
        assert 0.6 < cavity / wall < 0.85
        screenshot(page, "cohort")

        page.get_by_role("button", name="LVEF").click()
        assert names.all_inner_texts() == ["copy12", "copy5", "copy6", "copy7", NAME, *COPIES[3:7], "absent"]
        page.get_by_role("button", name="LVEF").click()
        assert names.all_inner_texts()[-2:] == ["copy12", "absent"]
        page.get_by_role("button", name="Case", exact=True).click()
        assert names.all_inner_texts()[2:] == COPIES
        page.get_by_label("Find").fill("no such FILE")
        expect(names).to_have_text(["absent"])
        page.get_by_label("Find").fill("")
        assert heard == [address]
        page.get_by_role("link", name=NAME).click()
        assert page.url == (out / NAME / "result.json").as_uri()
