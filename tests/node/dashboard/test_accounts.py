import pytest
from typer.testing import CliRunner

from db import accounts
from db.models import Role
from db.terms import NotAllowed
from node.cli.accounts import app as commands

PASSWORD, ANOTHER = "correct horse battery", "another long password"
PAGES = ("/accounts", "/api/accounts", "/api/audit.csv")


def twice(password):
    return {"password": password, "again": password}


def log_in(site, name, password):
    browser = site.browser()
    return browser, browser.post("/login", data={"name": name, "password": password}).status_code


def is_in(browser):
    return browser.get("/api/jobs").status_code == 200


def roles(admin):
    return {each["name"]: each["role"] for each in admin.get("/api/accounts").json()["accounts"]}


@pytest.fixture
def bob(site, admin):
    assert "Added bob, as reader." in admin.words(
        admin.submit("/accounts", action="add", name=" Bob ", role="reader", **twice(PASSWORD))
    )
    browser, _ = log_in(site, "bob", PASSWORD)
    assert is_in(browser)
    return browser


@pytest.mark.parametrize(
    ("action", "fields", "recorded"),
    [
        ("password", twice(ANOTHER), ("changed a password", "bob")),
        ("role", {"role": "viewer"}, ("changed a role", "bob, viewer")),
        ("role", {"role": "administrator"}, ("changed a role", "bob, administrator")),
        ("end-logins", {}, ("ended logins", "bob")),
        ("remove", {}, ("removed an account", "bob")),
    ],
)
def test_a_change_ends_that_accounts_logins_and_no_others_and_is_audited(action, fields, recorded, admin, bob):
    assert admin.submit("/accounts", action=action, name="bob", **fields).status_code == 303
    assert (is_in(bob), is_in(admin)) == (False, True)
    assert [(each["action"], each["detail"]) for each in admin.trail(who="ann") if "bob" in each["detail"]] == [
        recorded,
        ("added an account", "bob, reader"),
    ]
    assert not any(secret in admin.get(page).text for secret in (PASSWORD, ANOTHER, "scrypt") for page in PAGES)


@pytest.mark.parametrize(
    ("fields", "refusal"),
    [
        ({"name": "BOB", **twice(PASSWORD)}, "already an account"),
        ({"name": "<b>x", **twice(PASSWORD)}, "letters, digits"),
        ({"name": "cat", **twice("short")}, "10 to"),
        ({"name": "cat", "password": PASSWORD, "again": ANOTHER}, "differ"),
    ],
)
def test_a_bad_account_is_refused_with_the_reason(fields, refusal, admin, bob):
    assert refusal in admin.words(admin.submit("/accounts", action="add", role="administrator", **fields))
    assert roles(admin) == {"ann": "administrator", "bob": "reader"}


def test_only_an_administrator_manages_accounts_and_only_from_our_page(admin, bob):
    assert {bob.get(page).status_code for page in PAGES} == {403}
    assert bob.submit("/accounts", action="role", name="bob", role="administrator").status_code == 403
    assert bob.call("accounts/ann/password", password=ANOTHER).status_code == 403
    assert admin.post("/accounts", data={"action": "remove", "name": "bob"}).status_code == 403
    assert admin.call("accounts/bob/role").status_code == 400
    assert admin.call("accounts/nobody/remove").status_code == 404
    assert roles(admin) == {"ann": "administrator", "bob": "reader"}


def test_the_last_administrator_stays_one(site, admin, bob):
    assert "only administrator" in admin.words(admin.submit("/accounts", action="remove", name="ann"))
    assert admin.call("accounts/ann/role", role="reader").status_code == 409
    admin.call("accounts/bob/role", role="administrator").raise_for_status()
    admin.call("accounts/ann/role", role="viewer").raise_for_status()
    assert not is_in(admin)
    with site.database.write() as session, pytest.raises(NotAllowed, match="only administrator"):
        accounts.remove_account(session, accounts.find_account(session, "bob"))


@pytest.mark.parametrize("by", ["the dashboard", "another process"])
def test_a_reset_lifts_the_lock(by, site, admin, bob):
    assert [log_in(site, "bob", guess)[1] for guess in ["wrong"] * 5 + [PASSWORD]] == [401] * 5 + [429]
    assert "bob locked" in admin.words("/accounts")
    if by == "the dashboard":
        admin.submit("/accounts", action="password", name="bob", **twice(ANOTHER))
    else:
        with site.database.write() as session:
            accounts.set_password(session, accounts.find_account(session, "bob"), accounts.hash_password(ANOTHER))
    assert [log_in(site, "bob", guess)[1] for guess in (PASSWORD, ANOTHER)] == [401, 303]
    assert "locked" not in admin.words("/accounts")


def test_a_reset_lifts_no_other_lock(site, admin, bob):
    for _ in range(5):
        log_in(site, "bob", "wrong")
    admin.submit("/accounts", action="password", name="ann", **twice(ANOTHER))
    assert (log_in(site, "ann", ANOTHER)[1], log_in(site, "bob", PASSWORD)[1]) == (303, 429)


def test_a_login_that_a_reset_overtakes_fails(site, admin, bob, monkeypatch):
    matches = accounts.password_matches

    def reset_meanwhile(password, stored):
        with site.database.write() as session:
            accounts.set_password(session, accounts.find_account(session, "bob"), accounts.hash_password(ANOTHER))
        return matches(password, stored)

    monkeypatch.setattr(accounts, "password_matches", reset_meanwhile)
    assert log_in(site, "bob", PASSWORD)[1] == 401


def test_anyone_changes_their_own_password_with_the_current_one(site, admin, bob):
    elsewhere, _ = log_in(site, "bob", PASSWORD)
    assert "is wrong" in bob.words(bob.submit("/password", current="wrong", **twice(ANOTHER)))
    assert is_in(elsewhere)
    assert "has been changed" in bob.words(bob.submit("/password", current=PASSWORD, **twice(ANOTHER)))
    assert (is_in(bob), is_in(elsewhere), log_in(site, "bob", ANOTHER)[1]) == (True, False, 303)
    assert [each["detail"] for each in admin.trail(who="bob", action="changed a password")] == ["bob"]


def test_the_command_line_keeps_the_last_administrator_too(site, admin, tmp_path):
    config = tmp_path / "config.toml"
    config.write_text(f"data_dir = '{site.settings.data_dir}'\n")

    def run(*words):
        return CliRunner().invoke(commands, [*words, "--config", str(config)])

    assert all(
        "only administrator" in str(run(*words).exception) for words in (["remove", "ann"], ["role", "ann", "viewer"])
    )
    reader = site.browser("bob", Role.READER)
    assert [run("role", "bob", "administrator").exit_code, run("remove", "ann").exit_code] == [0, 0]
    assert (is_in(admin), is_in(reader), roles(site.browser("bob"))) == (False, False, {"bob": "administrator"})


def test_an_administrator_sets_the_name_that_an_account_signs_as(site, admin):
    bob = site.browser("bob", Role.READER)
    typed = {"action": "full-name", "name": "bob", "full_name": " Dr Bob\tÇelik "}
    assert "bob now signs as Dr Bob Çelik." in admin.words(admin.submit("/accounts", **typed))
    assert "Dr Bob Çelik (reader)" in bob.words("/status")
    assert admin.call("accounts/bob/full-name", full_name="x" * 65).status_code == 409
    titled = admin.submit("/accounts", action="title", name="bob", title="Consultant radiologist")
    assert "bob now signs as Dr Bob Çelik, Consultant radiologist." in admin.words(titled)
    assert bob.call("accounts/bob/title", title="The Chief").status_code == 403
    assert bob.call("accounts/bob/full-name", full_name="The Chief").status_code == 403


def test_a_removed_accounts_name_is_not_given_again_unless_it_was_never_used(site, admin, bob):
    admin.call("accounts/eve/add", password=PASSWORD).raise_for_status()
    log_in(site, "eve", "wrong")
    for name in ("bob", "eve"):
        admin.call(f"accounts/{name}/remove").raise_for_status()
    assert "removed account was named bob" in admin.call("accounts/BOB/add", password=ANOTHER).json()["detail"]
    admin.call("accounts/eve/add", password=ANOTHER).raise_for_status()
    assert roles(admin).keys() == {"ann", "eve"}


def test_a_lock_on_an_address_is_shown_and_an_administrator_lifts_it_alone(site, admin, bob):
    ward, other = site.browser(address="10.0.0.7"), site.browser(address="10.0.0.8")
    for browser in (ward, other):
        for number in range(20):
            browser.post("/login", data={"name": f"nobody{number}", "password": "wrong"})

    def answer(browser):
        return browser.post("/login", data={"name": "bob", "password": PASSWORD})

    assert "lift the lock on 10.0.0.7" in answer(ward).text
    assert "10.0.0.7 until" in admin.words("/accounts")
    assert bob.call("locks/lift", address="10.0.0.7").status_code == 403
    assert "log in from 10.0.0.7 again" in admin.words(admin.submit("/locks/lift", address="10.0.0.7"))
    assert (answer(ward).status_code, answer(other).status_code) == (303, 429)
    assert [each["address"] for each in admin.get("/api/accounts").json()["locked_addresses"]] == ["10.0.0.8"]
    assert [each["detail"] for each in admin.trail(action="lifted a lock")] == ["10.0.0.7"]
