"""What a form does, it does once, and after asking where it should."""

import html
import re
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from db import accounts
from db.models import Delivery, DeliveryState, Hold, Job, Role, now
from tests.support.archive import Archive
from tests.support.still_dashboard import StillDashboard, one_image

PASSWORD = "correct horse battery"
HOLDS_OLD = {"results": {"hold_older_than_days": 30}}


def test_a_button_on_the_status_page_redirects_and_its_outcome_shows_once(tmp_path):
    with Archive() as archive:
        site = StillDashboard(tmp_path, destinations=[archive.destination()])
        admin, other = site.browser("ann"), site.browser("bob")
        said = {
            "echo": "PACS answered in",
            "pause": "PACS is paused.",
            "resume": "no longer paused",
            "release": "released",
        }
        for action, outcome in said.items():
            answer = admin.submit("/status", action=action, destination="PACS")
            assert (answer.status_code, answer.headers["location"]) == (303, "/status")
            assert outcome not in other.words("/status")
            assert outcome not in admin.get("/status", headers={"X-Refresh": "1"}).text
            assert outcome in admin.words(answer)
            assert outcome not in admin.words(answer)
    site.database.engine.dispose()


def test_a_good_echo_ends_the_wait_for_the_next_try_and_a_bad_one_does_not(tmp_path):
    with Archive() as archive:
        site = StillDashboard(tmp_path, destinations=[archive.destination()])
        admin, later = site.browser("ann"), now() + timedelta(minutes=15)

        def due_after_echo():
            with site.database.write() as session:
                session.execute(update(Delivery).values(state=DeliveryState.PENDING, attempts=9, due_at=later))
            assert f"The next try is at {later.astimezone():%H:%M:%S}." in admin.words("/status")
            admin.call("destinations/PACS/echo")
            with site.database.read() as session:
                return {each.due_at <= now() for each in session.scalars(select(Delivery))}

        site.study()
        assert due_after_echo() == {True}
    assert due_after_echo() == {False}
    site.database.engine.dispose()


def test_every_part_of_the_status_page_keeps_itself_up_to_date(admin):
    sections = re.findall(r"<section[^>]*>", admin.get("/status").text)
    assert '<section id="bundles" data-live>' in sections
    assert all("data-live" in each for each in sections)


def test_a_refusal_redirects_too(site, admin):
    job = site.study()
    assert "is already done" in admin.words(admin.submit(f"/jobs/{job.id}/cancel"))
    assert "whole path" in admin.words(admin.submit("/status/bundle", exam="toy", bundle="relative"))
    assert admin.call(f"jobs/{job.id}/cancel").status_code == 409


@pytest.mark.parametrize("site", [HOLDS_OLD], indirect=True)
@pytest.mark.parametrize("history", ["held", "kept by back-fill", "restored"])
def test_resend_asks_before_it_overrules_a_hold(history, site, admin):
    site.receive(one_image(StudyDate="20200101"))
    with site.database.write() as session:
        session.execute(update(Job).values(send=history != "kept by back-fill"))
    job = site.settle()
    if history == "restored":
        with site.database.write() as session:
            session.execute(update(Delivery).values(state=DeliveryState.HELD, hold=Hold.RESTORED))
    question = admin.words(admin.submit(f"/jobs/{job.id}/resend"))
    site.deliver()
    assert (
        f"kept from PACS because the {'database was restored' if history == 'restored' else 'study is old'}" in question
    )
    assert (site.pacs.objects, admin.trail(action="resend")) == ([], [])

    admin.submit(f"/jobs/{job.id}/resend", overrule_hold="true")
    site.deliver()
    assert len(site.pacs.objects) == 2
    assert admin.submit(f"/jobs/{job.id}/resend").headers["location"] == f"/jobs/{job.id}", "There is no hold now."


@pytest.mark.parametrize("site", [HOLDS_OLD], indirect=True)
def test_the_api_resends_a_held_result_as_it_is_told_to(site, admin):
    admin.call(f"jobs/{site.study(StudyDate='20200101').id}/resend").raise_for_status()
    site.deliver()
    assert len(site.pacs.objects) == 2


@pytest.fixture
def log_in(site):
    with site.database.write() as session:
        accounts.add_account(session, "ann", Role.ADMINISTRATOR, accounts.hash_password(PASSWORD))

    def lands_on(wanted):
        fields = {"name": "ann", "password": PASSWORD, "next": wanted}
        return site.browser().post("/login", data=fields).headers["location"]

    return lands_on


def test_the_login_leads_to_the_page_that_was_asked_for(site, log_in):
    stranger = site.browser()
    for page in ("/jobs/7", "/status", "/audit?job=7&who=a%26b", "/?q=M%C3%BCller&show=review", "/api/audit.csv"):
        form = stranger.get(page, headers={"Accept": "text/html"}, follow_redirects=True)
        assert log_in(form.url.params["next"]) == page
    wrong = stranger.post("/login", data={"name": "ann", "password": "wrong", "next": "/status"})
    assert 'name="next" value="/status"' in wrong.text
    expired = stranger.post("/jobs/7/delete", headers={"Referer": "http://testserver/jobs/7"}, follow_redirects=True)
    assert expired.url.params["next"] == "/jobs/7"


def test_the_login_leads_to_no_other_site(log_in):
    elsewhere = ("//a.test", "/\\a.test", "https://a.test", "/\t/a.test", "javascript:1", "/ok\r\nX: y", "/logout")
    assert {log_in(address) for address in elsewhere} == {"/"}


def test_a_jobs_result_comes_before_its_deliveries(site, admin):
    page = admin.words(f"/jobs/{site.study().id}")
    assert page.index("Result, version 1") < page.index("Deliveries") < page.index("Timeline")


def test_the_question_before_a_deletion_names_the_patient_and_any_signed_report(site, admin):
    job = site.study(PatientName='Doe^"Jo"', PatientID="P7", StudyDate="20240229")

    def question():
        return html.unescape(re.search(r'/delete" data-confirm="([^"]*)"', admin.get(f"/jobs/{job.id}").text)[1])

    assert question().startswith('Delete the study of Doe, "Jo" (ID P7, 2024-02-29) from')
    assert "signed" not in question()
    admin.call(f"jobs/{job.id}/sign", conclusion="Normal.").raise_for_status()
    site.settle()
    assert "The report that ann signed goes too" in question()
