"""The dashboard and the API, against the real process."""

import csv
import io
import re
import subprocess

import httpx
import pytest
from sqlalchemy import text

from db import accounts
from db.models import Role
from tests.support import forms, needs, studies
from tests.support.dicom_checks import texts
from tests.support.processes import wait_for
from tests.support.running_node import RunningNode

PASSWORD = "correct horse battery"
HOSTILE = "=HYPERLINK(1)<script>alert(1)</script>^Ünal"


@pytest.fixture(scope="module")
def node(archive, tmp_path_factory):
    with RunningNode(
        tmp_path_factory.mktemp("node"), destinations=[archive.destination()], listener={"incomplete_wait_seconds": 600}
    ) as running:
        assert "locked until it has an account" in running.get("/login").text
        with running.database.write() as session:
            for name, role in {**{role.value: role for role in Role}, "guessed": Role.VIEWER}.items():
                accounts.add_account(session, name, role, accounts.hash_password(PASSWORD))
        yield running
        assert "Traceback" not in running.log


@pytest.fixture(scope="module")
def api(node):
    def client(name):
        token = httpx.post(f"{node.url}/api/login", json={"name": name, "password": PASSWORD}, trust_env=False).json()[
            "token"
        ]
        return httpx.Client(
            base_url=f"{node.url}/api", headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60
        )

    return {role.value: client(role.value) for role in Role}


def browser(node, name):
    client = httpx.Client(base_url=node.url, trust_env=False)
    assert client.post("/login", data={"name": name, "password": PASSWORD}).status_code == 303
    return client


@pytest.fixture(scope="module")
def job(node):
    study = studies.phantom(
        SpecificCharacterSet="ISO_IR 192", PatientName=HOSTILE, AccessionNumber="A_100%", StudyDate="20240229"
    )
    node.send(study := studies.past_the_base(study))
    return node.deliver(study)


def test_nothing_about_a_patient_shows_without_a_login(node, job):
    for path in ("/", f"/jobs/{job.id}", "/status", "/audit"):
        assert node.get(path).headers["location"].startswith("/login")
    for path in ("jobs", f"jobs/{job.id}", f"jobs/{job.id}/files/1", "status", "audit", "measurements.csv"):
        assert node.get(f"/api/{path}").status_code == 401
    assert (
        httpx.post(
            f"{node.url}/api/jobs/{job.id}/delete", headers={"Authorization": "Bearer x"}, trust_env=False
        ).status_code
        == 401
    )


@pytest.mark.parametrize(
    ("role", "path"),
    [
        ("viewer", "jobs/1/mark-wrong"),
        ("viewer", "jobs/1/reissue"),
        ("viewer", "jobs/1/unmark"),
        ("viewer", "jobs/1/sign"),
        ("reader", "jobs/1/delete"),
        ("reader", "jobs/1/resend"),
        ("reader", "destinations/PACS/pause"),
    ],
)
def test_a_role_cannot_do_more_than_its_part(role, path, api):
    assert api[role].post(path).status_code == api[role].get("audit").status_code == 403


def test_a_change_needs_the_pages_own_token(node, job):
    client = browser(node, "administrator")
    token = re.search(r'name="csrf_token" value="(\w+)"', client.get("/").text)[1]
    for path in (f"/jobs/{job.id}/delete", f"/api/jobs/{job.id}/delete", "/logout"):
        assert client.post(path, data={"csrf_token": "guess"}).status_code == 403
        assert (
            client.post(path, data={"csrf_token": token}, headers={"Origin": "http://elsewhere.test"}).status_code
            == 403
        )
    cookies = dict(client.cookies)
    assert client.post("/logout", data={"csrf_token": token}).status_code == 303
    assert httpx.get(node.url, cookies=cookies, trust_env=False).status_code == 303


def test_guessing_is_stopped_even_when_the_next_guess_is_right(node):
    guesses = ["wrong"] * 6 + [PASSWORD]
    codes = [
        httpx.post(f"{node.url}/api/login", json={"name": "guessed", "password": guess}, trust_env=False).status_code
        for guess in guesses
    ]
    assert codes == [401] * 5 + [429] * 2


def test_a_new_password_ends_old_logins(node):
    assert node.command("accounts", "add", "temp", input=f"{PASSWORD}\n").returncode == 0
    client = browser(node, "temp")
    assert "10 to" in node.command("accounts", "password", "temp", input="short\n").stderr
    assert client.get("/").status_code == 200
    node.command("accounts", "password", "temp", input="another long password\n")
    assert client.get("/").status_code == 303


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ({"q": "üNAL"}, True),
        ({"q": "a_100%"}, True),
        ({"q": "a%0"}, False),
        ({"q": "' OR 1=1 --"}, False),
        ({"from": "2024-02-29", "to": "2024-02-29"}, True),
        ({"to": "2024-02-28"}, False),
        ({"show": "review"}, False),
    ],
)
def test_search(query, found, api, job):
    assert (job.id in [row["id"] for row in api["viewer"].get("jobs", params=query).json()["jobs"]]) == found


def test_a_name_stays_text_in_a_page_and_in_a_spreadsheet(node, api, job):
    client = browser(node, "viewer")
    for path in ("/", f"/jobs/{job.id}"):
        page = client.get(path)
        assert "&lt;script&gt;alert" in page.text
        assert "<script>alert" not in page.text
        assert "default-src 'self'" in page.headers["content-security-policy"]
    (row,) = csv.DictReader(
        io.StringIO(api["viewer"].get("measurements.csv", params={"q": "ünal"}).content.decode("utf-8-sig"))
    )
    assert (row["patient_name"], float(row["lv_ef_pct"])) == (
        f"'{HOSTILE}",
        job.result.document["measurements"]["lv_ef_pct"],
    )


def test_the_page_and_the_table_give_the_margins_and_the_dictionary_has_every_column(node, api, job):
    low, high = job.result.document["margins"]["lv_ef_pct"]
    client = api["viewer"]
    assert f"margin {low}–{high}" in browser(node, "viewer").get(f"/jobs/{job.id}").text
    rows, dictionary = (
        list(csv.DictReader(io.StringIO(client.get(name).content.decode("utf-8-sig"))))
        for name in ("measurements.csv", "measurements-dictionary.csv")
    )
    assert (str(low), str(high)) in [(row["lv_ef_pct_low"], row["lv_ef_pct_high"]) for row in rows]
    assert list(rows[0]) == [entry["column"] for entry in dictionary]


def test_a_job_shows_its_timeline_series_pages_and_deliveries_and_who_saw_it(api, job):
    details = api["viewer"].get(f"jobs/{job.id}").json()
    assert [series["used"] for series in details["series"]] == [True]
    assert {(row["kind"], row["objects"], row["state"]) for row in details["deliveries"]} == {
        ("images", 20, "sent"),
        ("seg", 2, "sent"),
        ("sr", 1, "sent"),
    }
    assert (
        api["viewer"].get(f"jobs/{job.id}/files/{details['result']['files'][0]['id']}").content.startswith(b"\x89PNG")
    )
    trail = api["administrator"].get("audit", params={"job": job.id}).json()["entries"]
    assert {("viewer", "saw a job"), ("viewer", "saw a report")} <= {(entry["who"], entry["action"]) for entry in trail}


def test_a_reissue_names_the_change_and_its_author_and_survives_late_images(node, api, archive):
    study = studies.phantom(PatientSize=None, PatientWeight=None)
    node.send(study)
    first = node.deliver(study)
    assert api["reader"].post(f"jobs/{first.id}/reissue", json={"height_cm": 1.8}).status_code == 400
    assert api["reader"].post(f"jobs/{first.id}/reissue", json={"left_out_slices": [11]}).status_code == 409
    changes = {"es_phase": 4, "left_out_slices": [1], "height_cm": 180, "weight_kg": 80, "author": "someone else"}
    api["reader"].post(f"jobs/{first.id}/reissue", json=changes).raise_for_status()
    found = node.deliver(study).result.document
    assert (found["stack"]["es_phase"], found["measurements"]["bsa_m2"]) == (4, 2.0)
    assert found["measurements"]["lv_edv_ml"] < first.result.document["measurements"]["lv_edv_ml"] - 10
    assert any(
        text.startswith("Reissued by reader, who set ES to phase 4; left out slice 1;")
        for text in texts(archive.held(study, "SR")[1])
    )
    node.send(forms.later(study[:1], TriggerTime=None, CardiacNumberOfImages=None))
    assert node.deliver(study).result.version == 2


def test_a_result_marked_wrong_shows_it_everywhere_is_withdrawn_and_is_not_compared_with(node, api, archive):
    earlier, later = (
        studies.past_the_base(studies.phantom(PatientID="TWICE", StudyDate=day)) for day in ("20200101", "20210101")
    )
    node.send(earlier)
    wrong, viewer = node.deliver(earlier), api["viewer"]
    result = viewer.get(f"jobs/{wrong.id}").json()["result"]
    page = viewer.get(address := f"jobs/{wrong.id}/files/{result['files'][0]['id']}").content
    api["reader"].post(f"jobs/{wrong.id}/mark-wrong").raise_for_status()

    result = viewer.get(f"jobs/{wrong.id}").json()["result"]
    assert (result["status"], result["document"]["status"]) == ("wrong", "wrong")
    assert viewer.get(address).raise_for_status().content != page
    assert '<span class="badge good">ok' not in browser(node, "viewer").get(f"/jobs/{wrong.id}").text
    assert [
        viewer.get("jobs", params={"q": "twice", "show": show}).json()["jobs"] != [] for show in ("ok", "wrong")
    ] == [False, True]
    (row,) = csv.DictReader(
        io.StringIO(viewer.get("measurements.csv", params={"q": "twice"}).content.decode("utf-8-sig"))
    )
    assert row["status"] == "wrong"
    assert re.search(r"done +wrong", node.command("jobs", "--search", "twice").stdout)
    withdrawal = wait_for(lambda: archive.held(earlier, "SR")[1:], "the withdrawal")[0]
    assert "reader marked this result as wrong" in " ".join(texts(withdrawal))
    assert api["administrator"].post(f"jobs/{wrong.id}/resend").status_code == 409
    node.send(later)
    assert node.finish(later).result.document["comparison"] is None

    api["reader"].post(f"jobs/{wrong.id}/unmark").raise_for_status()
    assert node.deliver(earlier).result.version == 2
    trail = api["administrator"].get("audit", params={"job": wrong.id}).json()["entries"]
    assert {"mark-wrong", "unmark"} <= {entry["action"] for entry in trail}


def test_cancel_retry_close_pause_and_delete(node, api, archive):
    admin, study = api["administrator"], studies.phantom()[:60]
    node.send(study)
    admin.post(f"jobs/{node.await_state(study, 'waiting').id}/cancel").raise_for_status()
    assert node.finish(study).state == "cancelled"
    node.send(study)
    admin.post("destinations/PACS/pause").raise_for_status()
    admin.post(f"jobs/{node.await_state(study, 'waiting').id}/close").raise_for_status()
    job = node.finish(study)
    assert (job.result.status, archive.held(study)) == ("review", [])
    assert admin.get("status").json()["destinations"][0]["outbox"] == {"pending": 2 * 6 + 3}
    assert admin.post("destinations/PACS/echo").json()["ok"]
    admin.post("destinations/PACS/resume").raise_for_status()
    node.deliver(study)
    assert admin.post(f"jobs/{job.id}/retry").json()["job"] > job.id
    assert node.finish(study).result.version == 1

    admin.post(f"jobs/{job.id}/delete").raise_for_status()
    assert node.jobs(study) == []
    assert not [
        path for path in node.settings.data_dir.rglob("*.dcm") if study[0].PatientID.encode() in path.read_bytes()
    ]
    assert admin.get("audit", params={"job": job.id}).json()["entries"][0]["action"] == "delete"


def test_prometheus_accepts_the_metrics_and_the_alert_rules_use_them(node, api, job, request):
    metrics, rules = node.get("/metrics").text, request.config.rootpath / "systemd" / "alerts.yml"
    subprocess.run([needs.tool("promtool"), "check", "metrics"], input=metrics, text=True, check=True)
    subprocess.run([needs.tool("promtool"), "check", "rules", rules], check=True)
    assert set(re.findall(r"cinenode_\w+", rules.read_text())) <= set(re.findall(r"^cinenode_\w+", metrics, re.M))
    assert api["viewer"].get("status").json()["scanners"][0]["recent"]["results"] >= 1


def test_healthz_fails_with_the_database(node):
    def rename(old, new):
        with node.database.connection() as connection:
            connection.execute(text(f"ALTER TABLE {old} RENAME TO {new}"))

    rename("pauses", "gone")
    health = node.get("/healthz")
    rename("gone", "pauses")
    assert (health.status_code, health.json()["checks"]["database"], node.get("/healthz").status_code) == (
        503,
        False,
        200,
    )
