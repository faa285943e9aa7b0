"""EMIDEC's two original files, wrapped as DICOM, read and signed in Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support import studies
from tests.support.dicom_checks import texts, validator_errors
from tests.support.late_enhancement import original
from tests.support.reading import Reader
from tests.support.served_node import ServedNode

pytestmark = pytest.mark.slow


def test_a_reader_brushes_confirms_changes_their_mind_and_signs(browser, tmp_path, screenshot):
    expect.set_options(timeout=60_000)
    with ServedNode(tmp_path / "node").served() as node, Reader(browser, node, "ann") as ann:
        verdict = ann.page.locator('[id="scar.confirmed"]')
        sign = ann.page.get_by_role("button", name="Sign and send")

        def open_study(name):
            images, truth = original(name, studies.phantom(count=1)[0])
            job = node.take(images)
            share = job.result.document["measurements"]["scar_pct"]
            assert share == pytest.approx(100 * (truth > 2).sum() / (truth > 1).sum(), abs=5)
            ann.open(f"/read/{job.id}")
            return (np.argwhere(truth == 1).mean(axis=0)[1:] * images[0].PixelSpacing)[::-1]

        def confirm(label):
            verdict.select_option(label=label)
            ann.settle()

        middle, before = open_study("infarct"), ann.number("area-late-scar")
        ann.impression.fill("Lateral infarct.")
        confirm("As drawn: subendocardial")
        expect(sign).to_be_enabled()
        ann.page.locator("#image").focus()
        ann.press("z")
        ann.stroke([middle - (20, 0), middle - (40, 0)])
        assert ann.number("area-late-scar") > before
        expect(sign).to_be_disabled()
        ann.press("Control+z")
        expect(sign).to_be_enabled()
        confirm("As drawn: transmural")
        screenshot(ann.page, "scar")
        ann.sign_with("Lateral infarct.")
        node.settle()

        open_study("normal")
        confirm("No enhancement")
        ann.sign_with("No scar.")
        node.settle()

    infarct, normal = (" ".join(texts(each)) for each in node.verified())
    assert "There is transmural late enhancement in" in infarct
    assert "lateral" in infarct
    assert "No late enhancement is seen." in normal
    seg = node.pacs.having("SEG")[-1]
    assert [each.SegmentLabel for each in seg.SegmentSequence] == ["LV cavity", "LV wall"]
    for each in (seg, node.verified()[0], node.pacs.having("MR")[0]):
        assert validator_errors(each, tmp_path) == []
