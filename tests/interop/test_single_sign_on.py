"""The real web app, and a real OpenID provider."""

from urllib.parse import parse_qs, urlsplit

import pytest

from config.settings import SingleSignOn
from db import accounts
from db.models import Role
from node import openid
from node.network import PeerError
from tests.support.peers import Provider
from tests.support.processes import LOOPBACK, free_port
from tests.support.still_dashboard import StillDashboard

# Nothing listens there: the dashboard is called in the test's own process.
DASHBOARD = f"http://{LOOPBACK}:{free_port()}"
ZOE = {"name": "Dr Zoë <b>O'Neil</b>", "preferred_username": "ZONeil", "groups": ["canteen", "radiologists"]}


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    with Provider(tmp_path_factory.mktemp("provider"), DASHBOARD).running() as running:
        yield running


@pytest.fixture
def site(provider, tmp_path, request):
    provider.knows("s1", **ZOE)
    node = StillDashboard(tmp_path / "data", sso=provider.sso | getattr(request, "param", {}))
    yield node
    node.database.engine.dispose()


def way_back(provider, browser, subject="s1", wanted=""):
    leaving = browser.get("/login/sso", params={"next": wanted}).headers["location"]
    return provider.log_in(leaving, subject).removeprefix(DASHBOARD)


def signed_on(site, provider, subject="s1"):
    browser = site.browser()
    assert browser.get(way_back(provider, browser, subject)).status_code == 303
    return browser


def listed(site):
    found = site.browser("ann").get("/api/accounts").json()["accounts"]
    return {each["name"]: (each["role"], each["full_name"]) for each in found if each["single_sign_on"]}


def test_a_link_from_the_pacs_survives_the_login_in_each_of_two_tabs(site, provider):
    browser, links = site.browser(), ["/read?accession=A%26B+1", "/read?study=1.2.3"]
    asked = [parse_qs(urlsplit(browser.get(link).headers["location"]).query)["next"][0] for link in links]
    returns = [way_back(provider, browser, wanted=each) for each in asked]
    assert [browser.get(each).headers["location"] for each in returns] == links
    assert "Dr Zoë <b>O'Neil</b> (reader)" in browser.words("/read")
    assert listed(site) == {"zoneil": ("reader", ZOE["name"])}
    assert browser.get(way_back(provider, browser, wanted="//example.org")).headers["location"] == "/read"


def test_an_account_follows_its_subject_and_never_its_name(site, provider):
    site.browser("zoneil", Role.ADMINISTRATOR)
    before = signed_on(site, provider)
    provider.knows("s1", name="Zoë Park", preferred_username="zpark", groups=["radiologists", "pacs-team"])
    provider.knows("s2", **ZOE | {"groups": "clinicians"})
    signed_on(site, provider), signed_on(site, provider, "s2")
    assert listed(site) == {"zoneil-2": ("administrator", "Zoë Park"), "zoneil-3": ("viewer", ZOE["name"])}
    assert before.get("/api/jobs").status_code == 401


def test_someone_in_no_mapped_group_gets_nothing_and_loses_what_they_had(site, provider):
    before, browser = signed_on(site, provider), site.browser()
    for subject in ("s1", "s3"):
        provider.knows(subject, **ZOE | {"groups": ["canteen"]})
        answer = browser.get(way_back(provider, browser, subject))
        assert (answer.status_code, "none of the groups" in answer.text) == (403, True)
    assert [each.get("/api/jobs").status_code for each in (before, browser)] == [401, 401]
    assert list(listed(site)) == ["zoneil"]
    assert len(site.browser("ann").trail(action="failed login")) == 2


def test_a_return_counts_once_and_only_in_the_browser_that_left(site, provider):
    browser, other = site.browser(), site.browser()
    address = way_back(provider, browser)
    assert other.get(address).status_code == 400
    assert other.get("/api/jobs").status_code == 401
    assert [browser.get(address).status_code for _ in range(2)] == [303, 400]


def test_an_id_token_for_another_login_is_refused(provider):
    provider.knows("s1", **ZOE)
    begun = openid.begin(sso := SingleSignOn(**provider.sso), ask_again=False)
    code = parse_qs(urlsplit(provider.log_in(begun["url"], "s1")).query)["code"][0]
    with pytest.raises(PeerError, match="nonce"):
        openid.finish(sso, code, "another", begun["code_verifier"])


def test_after_a_logout_the_provider_must_ask_who_is_there(site, provider):
    def prompt():
        return parse_qs(urlsplit(browser.get("/login/sso").headers["location"]).query).get("prompt")

    browser = signed_on(site, provider)
    assert prompt() is None
    browser.submit("/logout")
    assert prompt() == ["login"]
    browser.get(way_back(provider, browser))
    assert prompt() is None


def test_the_provider_alone_sets_passwords_and_roles_and_a_local_administrator_remains(site, provider):
    provider.knows("s1", **ZOE | {"groups": ["pacs-team"]})
    zoe, _ = signed_on(site, provider), site.browser("ann")
    for action, body in (("password", {"password": "long enough now"}), ("role", {"role": "viewer"})):
        assert "at the provider" in zoe.call(f"accounts/zoneil/{action}", **body).json()["detail"]
    assert "only administrator with a password" in zoe.call("accounts/ann/remove").json()["detail"]
    assert site.browser().post("/api/login", json={"name": "zoneil", "password": ""}).status_code == 401


@pytest.mark.parametrize("site", [{"client_secret": "stale"}], indirect=True)
def test_a_wrong_secret_is_named_in_the_log(site, provider, caplog):
    browser = site.browser()
    assert browser.get(way_back(provider, browser)).status_code == 502
    assert "invalid_client" in caplog.text


@pytest.mark.parametrize("site", [{"issuer": f"http://{LOOPBACK}:{free_port()}"}], indirect=True)
def test_a_local_account_gets_in_while_the_provider_is_down(site, provider):
    with site.database.write() as session:
        accounts.add_account(session, "ann", Role.ADMINISTRATOR, accounts.hash_password("correct horse"))
    browser = site.browser()
    answer = browser.get("/login/sso", params={"next": "/status"})
    assert (answer.status_code, 'name="next" value="/status"' in answer.text) == (502, True)
    assert browser.post("/login", data={"name": "ann", "password": "correct horse"}).status_code == 303
    with pytest.raises(PeerError, match="cannot be reached"):
        openid.probe(site.settings.sso)
    openid.probe(SingleSignOn(**provider.sso))


@pytest.mark.parametrize(
    ("name", "claims"),
    [
        ("realm_access.roles", {"realm_access": {"roles": ["radiologists"]}}),
        ("https://example.org/groups", {"https://example.org/groups": [{"odd": 1}, "radiologists"]}),
    ],
)
def test_groups_are_found_where_providers_put_them(provider, name, claims):
    sso = SingleSignOn(**provider.sso, groups_claim=name)
    person = openid.person_in({"sub": "1", "given_name": "Zoë", "family_name": "Park"} | claims, sso)
    assert (person.role, person.full_name) == (Role.READER, "Zoë Park")
    assert openid.person_in({"sub": "1", "groups": ["radiologists"]}, sso).role is None
