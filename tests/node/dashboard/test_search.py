from datetime import date

import pytest

from db import overview, worklist
from db.search_text import searchable, spellings, terms


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("Müller", "Muller"),
        ("Müller", "MUELLER"),
        ("Mu\u0308ller", "müller"),
        ("MUELLER", "Müller"),
        ("MULLER", "Mu\u0308ller"),
        ("Weiß", "weiss"),
        ("Søren", "soren"),
        ("Łukasz", "lukasz"),
        ("Y\u0131ld\u0131z^İpek", "YILDIZ"),
        ("Y\u0131ld\u0131z^İpek", "ipek"),
        ("Nguyễn^Đức", "duc"),
        ("O\u2019Brien", "o'brien"),
        ("O'Brien", "obrien"),
        ("Παπαδόπουλος", "ΠΑΠΑΔΟΠΟΥΛΟΣ"),
        ("ﾔﾏﾀﾞ", "ヤマダ"),
        ("홍^길동", "길동"),
    ],
)
def test_a_name_is_found_however_it_is_spelt(name, typed):
    assert any(each in searchable(name, "", "") for each in spellings(typed))


@pytest.mark.parametrize(
    ("name", "typed"), [("Miller", "Müller"), ("Samuel", "samul"), ("ヤマダ", "ヤマタ"), ("한", "하")]
)
def test_another_name_is_not(name, typed):
    assert not any(each in searchable(name, "", "") for each in spellings(typed))


@pytest.mark.parametrize(
    "typed",
    [
        *("2024-02-29", "20240229", "2024/2/29", "2024.02.29", "29.02.2024", "29. 2. 2024", "29.2.24", "29/02/2024"),
        *("2/29/2024", "29-02-2024", "29 Feb 2024", "29-FEB-2024", "February 29, 2024", "Feb. 29 2024"),
    ],
)
def test_a_date_is_read_in_any_usual_form(typed):
    assert [days for _, days in terms(f"Smith {typed}")] == [{date(2024, 2, 29)}, set()]


def test_an_ambiguous_date_is_both_days_and_an_impossible_one_is_text():
    assert terms("03/04/2026")[0][1] == {date(2026, 3, 4), date(2026, 4, 3)}
    assert terms("03.04.2026")[0][1] == {date(2026, 4, 3)}
    assert terms("99999999 1.2.840.1 May") == [("99999999", set()), ("1.2.840.1", set()), ("May", set())]


def test_the_queue_the_export_and_the_worklist_search_alike(site, admin):
    dated = site.study(PatientName="Müller^Jörg", StudyDate="20240229")
    numbered = site.study(PatientName="Other^May", PatientID="20240229", StudyDate="20250101")

    def found(typed):
        queue = {job["id"] for job in admin.get("/api/jobs", params={"q": typed}).json()["jobs"]}
        with site.database.read() as session:
            assert {row["job"] for row in worklist.waiting(session, ["toy"], "", typed, 10)[0]} == queue
            assert {row["id"] for row in overview.list_jobs(session, overview.Search(typed))} == queue
        assert len(admin.get("/api/measurements.csv", params={"q": typed}).text.splitlines()) == len(queue) + 1
        return queue

    assert found("muller, jorg") == found("29.02.2024") == found("Muller 29 Feb 2024") == {dated.id}
    assert found(dated.study.uid) == {dated.id}
    assert found("20240229") == {dated.id, numbered.id}
    assert found("Muller 2025-01-01") == found("'") == found("%") == set()
