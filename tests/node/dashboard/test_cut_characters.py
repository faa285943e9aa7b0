"""Half of a surrogate pair, as a browser sends for a cut emoji, costs only that character."""

import json

import pytest
from sqlalchemy import select, text

from db.drafts import DraftRow
from db.json_text import well_formed

CUT, MENDED = "a\ud83d b\ude00 \U0001f600 \\ud83d", "a\ufffd b\ufffd \U0001f600 \\ud83d"


@pytest.mark.parametrize("escaped", [True, False])
def test_only_halves_are_replaced(escaped):
    sent = json.dumps(CUT, ensure_ascii=escaped).encode(errors="surrogatepass")
    assert (json.loads(well_formed(sent)), len(well_formed(sent))) == (MENDED, len(sent))


def send(admin, method, path, **body):
    headers = {"X-CSRF-Token": admin._token(), "Content-Type": "application/json"}
    return admin.request(method, f"/api/{path}", content=json.dumps(body), headers=headers)


def test_a_draft_and_a_conclusion_with_one_are_kept_and_can_be_read(site, admin):
    job = site.study()
    content = {"conclusion": CUT, CUT: float("nan")}
    send(admin, "PUT", f"read/{job.id}/draft", content=content, revision=0, page=CUT).raise_for_status()
    with site.database.write() as session:
        assert session.scalar(select(DraftRow.content)) == {"conclusion": MENDED, MENDED: None}
        # As an earlier version stored it.
        session.execute(text("UPDATE drafts SET content = :content"), {"content": json.dumps(content)})
        assert session.scalar(select(DraftRow.content)) == {"conclusion": MENDED, MENDED: None}
    send(admin, "POST", f"jobs/{job.id}/sign", conclusion=CUT).raise_for_status()
    assert site.settle().result.document["signature"]["conclusion"] == MENDED


def test_other_requests_with_one_get_a_plain_answer(site, admin):
    assert send(admin, "POST", "login", name=CUT, password=CUT).status_code == 401
    assert send(admin, "POST", f"jobs/{site.study().id}/reissue", **{CUT: 1}).status_code == 400
