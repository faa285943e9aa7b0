"""Named accounts, their logins, and the audit trail. Only hashes of passwords and tokens are stored."""

import hashlib
import hmac
import re
import secrets
import unicodedata
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session, joinedload

from db.jobs import NotAllowed
from db.models import Account, AuditEntry, Login, Role, now

MIN_PASSWORD_LENGTH, MAX_PASSWORD_LENGTH = 10, 1024
LOGIN_LIFETIME = timedelta(hours=12)
# One of OWASP's equivalent settings for scrypt, at 32 MiB.
SCRYPT_COST, SCRYPT_BLOCK, SCRYPT_LANES = 2**15, 8, 3


def hash_password(password: str) -> str:
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise NotAllowed(f"A password needs {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH} characters.")
    return _hashed(password, secrets.token_hex(16), SCRYPT_COST, SCRYPT_BLOCK, SCRYPT_LANES)


def password_matches(password: str, stored: str | None) -> bool:
    """Takes as long for an account that does not exist, so that the time gives no name away."""
    _, cost, block, lanes, salt, _ = (stored or f"scrypt${SCRYPT_COST}${SCRYPT_BLOCK}${SCRYPT_LANES}$00$").split("$")
    return hmac.compare_digest(_hashed(password, salt, int(cost), int(block), int(lanes)), stored or "")


def _hashed(password: str, salt: str, cost: int, block: int, lanes: int) -> str:
    typed = unicodedata.normalize("NFKC", password).encode(errors="replace")
    key = hashlib.scrypt(typed, salt=bytes.fromhex(salt), n=cost, r=block, p=lanes, maxmem=256 * cost * block)
    return f"scrypt${cost}${block}${lanes}${salt}${key.hex()}"


def find_account(session: Session, name: str) -> Account | None:
    return session.scalar(select(Account).where(Account.name == name.strip().casefold()))


def add_account(session: Session, name: str, role: Role, password_hash: str) -> None:
    if not re.fullmatch(r"\w[\w.@-]{0,63}", name := name.strip().casefold()):
        raise NotAllowed("An account's name has up to 64 letters, digits and the marks . @ - _")
    if find_account(session, name):
        raise NotAllowed(f"There is already an account named {name}.")
    session.add(Account(name=name, role=role, password_hash=password_hash))


def set_password(session: Session, account: Account, password_hash: str) -> None:
    account.password_hash = password_hash
    session.execute(delete(Login).where(Login.account_id == account.id))


def start_login(session: Session, account_id: int) -> str:
    token = secrets.token_urlsafe(32)
    session.add(Login(account_id=account_id, token_hash=_digest(token), expires_at=now() + LOGIN_LIFETIME))
    return token


def account_for(session: Session, token: str) -> Account | None:
    live = select(Login).where(Login.token_hash == _digest(token), Login.expires_at > now())
    login = session.scalar(live.options(joinedload(Login.account)))
    return login.account if login else None


def end_login(session: Session, token: str) -> None:
    session.execute(delete(Login).where(Login.token_hash == _digest(token)))


def audit(session: Session, who: str, address: str, action: str, job_id: int | None = None, detail: str = "") -> None:
    session.add(AuditEntry(who=who, address=address, action=action, job_id=job_id, detail=detail[:2000]))


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
