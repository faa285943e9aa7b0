"""Asks the hospital's OpenID Connect provider who someone is: the authorization code flow, with PKCE."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
from authlib.integrations.httpx_client import OAuth2Client

from config.settings import ClientTls, SingleSignOn
from db.models import Role
from node.network import PeerError, client_context
from pipeline.errors import UserError

CALLBACK_PATH = "/login/sso/callback"
TIMEOUT_S = 10


@dataclass(frozen=True)
class Person:
    # With its issuer, since a subject is unique only there (OpenID Connect Core 5.7).
    subject: str
    login_name: str
    full_name: str
    # None for someone who is in no mapped group.
    role: Role | None


class _Client(OAuth2Mixin[httpx2.Response], OpenIDMixin, BaseApp[httpx2.Response]):
    client_cls = OAuth2Client


def begin(sso: SingleSignOn, ask_again: bool) -> dict[str, str]:
    """The `url` to send the browser to, and the `state`, `nonce` and `code_verifier` that its return must match."""
    with _provider(sso) as client:
        return client.create_authorization_url(sso.url + CALLBACK_PATH, prompt="login" if ask_again else None)


def finish(sso: SingleSignOn, code: str, nonce: str, code_verifier: str) -> Person:
    with _provider(sso) as client:
        token = client.fetch_access_token(sso.url + CALLBACK_PATH, code=code, code_verifier=code_verifier)
        if not (claims := client.parse_id_token(token, nonce)):
            raise ValueError("it gave no ID token")
        is_complete = "name" in claims and _groups(claims, sso.groups_claim)
        if not is_complete and "userinfo_endpoint" in client.server_metadata:
            token["userinfo"] = claims
            return person_in({**client.userinfo(token=token), **claims}, sso)
        return person_in(claims, sso)


def probe(sso: SingleSignOn) -> None:
    with _provider(sso) as client:
        client.fetch_jwk_set()


def person_in(claims: Mapping[str, Any], sso: SingleSignOn) -> Person:
    def text(*names: str) -> str:
        return " ".join(claims[name] for name in names if isinstance(claims.get(name), str)).strip()

    groups = _groups(claims, sso.groups_claim)
    return Person(
        subject=f"{sso.issuer} {claims['sub']}",
        login_name=text("preferred_username") or text("upn") or text("email") or text("name") or text("sub"),
        full_name=text("name") or text("given_name", "family_name"),
        role=next((role for role in reversed(Role) if groups & set(getattr(sso.groups, role))), None),
    )


def _groups(claims: Mapping[str, Any], name: str) -> set[str]:
    """A claim's name may be an address, with dots of its own, or a path such as realm_access.roles."""
    found: Any = claims
    for step in [name] if name in claims else name.split("."):
        found = found.get(step) if isinstance(found, Mapping) else None
    # Some providers give a single group as a text.
    return {group for group in (found if isinstance(found, list) else [found]) if isinstance(group, str)}


@contextmanager
def _provider(sso: SingleSignOn) -> Iterator[_Client]:
    """Nothing is kept between logins, so new keys are always known, and an outage shows before the browser leaves."""
    try:
        client = _Client(
            FrameworkIntegration("sso"),
            client_id=sso.client_id,
            client_secret=sso.client_secret and sso.client_secret.get_secret_value(),
            server_metadata_url=f"{sso.issuer}/.well-known/openid-configuration",
            client_kwargs={
                "scope": " ".join(dict.fromkeys(["openid", *sso.scopes])),
                "code_challenge_method": "S256",
                "verify": client_context(sso.tls or ClientTls()),
                "timeout": TIMEOUT_S,
                "trust_env": False,
            },
        )
        yield client
    except httpx2.HTTPStatusError as error:
        raise PeerError(f"{error.request.url} answered with HTTP status {error.response.status_code}.") from error
    except (httpx2.HTTPError, UserError) as error:
        raise PeerError(f"{sso.issuer} cannot be reached: {str(error).rstrip('.') or type(error).__name__}.") from error
    except (AuthlibBaseError, ValueError, LookupError, TypeError, AttributeError, RuntimeError) as error:
        raise PeerError(f"The answer of {sso.issuer} cannot be used: {str(error).rstrip('.')}.") from error
