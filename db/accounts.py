"""Named accounts, their logins, and the audit trail. Only hashes of passwords and tokens are stored."""

import hashlib
import hmac
import re
import secrets
import unicodedata
from collections.abc import Iterable
from datetime import timedelta
from itertools import count
from typing import Any

from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session, joinedload

from db.models import AUDIT_JOBS, Account, AuditEntry, Login, Role, now
from db.terms import NotAllowed

MIN_PASSWORD_LENGTH, MAX_PASSWORD_LENGTH = 10, 1024
LOGIN_LIFETIME = timedelta(hours=12)
LOGGED_IN, FAILED_LOGIN = "login", "failed login"
MAX_NAME_LENGTH = 64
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


def add_account(session: Session, name: str, role: Role, password_hash: str) -> Account:
    if not re.fullmatch(r"\w[\w.@-]{0,63}", name := name.strip().casefold()):
        raise NotAllowed("An account's name has up to 64 letters, digits and the marks . @ - _")
    if find_account(session, name):
        raise NotAllowed(f"There is already an account named {name}.")
    if _has_history(session, name):
        raise NotAllowed(
            f"A removed account was named {name}, and its signatures and history stay under that name. Choose another."
        )
    session.add(account := Account(name=name, role=role, password_hash=password_hash))
    return account


def find_subject(session: Session, subject: str) -> Account | None:
    return session.scalar(select(Account).where(Account.subject == subject))


def add_subject(session: Session, subject: str, login_name: str, role: Role) -> Account:
    """The name is only a label, which stays. It never leads to an account that has it already."""
    account = add_account(session, name_like(session, login_name), role, "")
    account.subject = subject
    session.flush()
    return account


def name_like(session: Session, login_name: str) -> str:
    """A name that an account may have, and that none has had."""
    stem = re.sub(r"[^\w.@-]+", ".", login_name.casefold()).strip(".@-")[: MAX_NAME_LENGTH - 4] or "user"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if not (find_account(session, name) or _has_history(session, name)))


def follow_provider(session: Session, account: Account, full_name: str, role: Role) -> None:
    account.full_name = _one_line(full_name)[:MAX_NAME_LENGTH]
    if role is not account.role:
        account.role = role
        end_logins(session, account)


def set_full_name(account: Account, full_name: str) -> None:
    _check_local(account, "name")
    if len(full_name := _one_line(full_name)) > MAX_NAME_LENGTH:
        raise NotAllowed(f"A full name has up to {MAX_NAME_LENGTH} characters, which is all that DICOM takes.")
    account.full_name = full_name


def set_title(account: Account, title: str) -> None:
    """OpenID has no claim for one, so it is set here for any account."""
    if len(title := _one_line(title)) > MAX_NAME_LENGTH:
        raise NotAllowed(f"A title has up to {MAX_NAME_LENGTH} characters.")
    account.title = title


def signs_as(account: Account) -> str:
    return ", ".join(filter(None, [account.full_name or account.name, account.title]))


def _one_line(text: str) -> str:
    return " ".join("".join(" " if unicodedata.category(each) in ("Cc", "Cs") else each for each in text).split())


def _check_local(account: Account, what: str) -> None:
    if account.subject:
        raise NotAllowed(f"{account.name} logs in by single sign-on, so the {what} is changed at the provider.")


def _has_history(session: Session, name: str) -> bool:
    """Signatures, drafts and the trail know people by name. Whatever an account did is in the trail for ever."""
    own = select(AuditEntry.id).where(AuditEntry.who == name, AuditEntry.action != FAILED_LOGIN)
    return session.scalar(own.limit(1)) is not None


def set_password(session: Session, account: Account, password_hash: str, but_for: str = "") -> None:
    _check_local(account, "password")
    account.password_hash = password_hash
    end_logins(session, account, but_for)


def set_role(session: Session, account: Account, role: Role) -> None:
    """Its logins end, so that none which was made for one role is ever good for another."""
    _check_local(account, "role")
    if role is account.role:
        raise NotAllowed(f"{account.name} has the {role} role already.")
    _check_not_last_administrator(session, account)
    account.role = role
    end_logins(session, account)


def remove_account(session: Session, account: Account) -> None:
    """Its logins go with it."""
    _check_not_last_administrator(session, account)
    session.delete(account)


def _check_not_last_administrator(session: Session, account: Account) -> None:
    """Only local ones count, since they must get in while the provider is down."""
    local = select(Account.id).where(Account.role == Role.ADMINISTRATOR, Account.subject.is_(None))
    if session.scalars(local).all() == [account.id]:
        raise NotAllowed(f"{account.name} is the only administrator with a password. Make another one first.")


def end_logins(session: Session, account: Account, but_for: str = "") -> None:
    """`but_for` is the token of whoever asks, who stays logged in."""
    session.execute(delete(Login).where(Login.account_id == account.id, Login.token_hash != _digest(but_for)))


def activity(session: Session) -> list[tuple[Account, dict[str, Any]]]:
    """Each account, with how many logins it has open and when it last logged in."""
    live = select(Login.account_id, func.count()).where(Login.expires_at > now()).group_by(Login.account_id)
    latest = select(AuditEntry.who, func.max(AuditEntry.at)).where(AuditEntry.action == LOGGED_IN)
    logins, last = dict(session.execute(live).all()), dict(session.execute(latest.group_by(AuditEntry.who)).all())
    return [
        (account, {"logins": logins.get(account.id, 0), "last_login_at": last.get(account.name)})
        for account in session.scalars(select(Account).order_by(Account.name))
    ]


def start_login(session: Session, account_id: int, lifetime: timedelta = LOGIN_LIFETIME) -> str:
    token = secrets.token_urlsafe(32)
    session.add(Login(account_id=account_id, token_hash=_digest(token), expires_at=now() + lifetime))
    return token


def account_for(session: Session, token: str) -> Account | None:
    live = select(Login).where(Login.token_hash == _digest(token), Login.expires_at > now())
    login = session.scalar(live.options(joinedload(Login.account)))
    return login.account if login else None


def end_login(session: Session, token: str) -> None:
    session.execute(delete(Login).where(Login.token_hash == _digest(token)))


def audit(
    session: Session,
    who: str,
    address: str,
    action: str,
    job_id: int | None = None,
    detail: str = "",
    job_ids: Iterable[int] = (),
) -> None:
    """`job_ids` are those in a list or an export. `detail` is kept for ever, so it never holds a name or a search."""
    session.add(entry := AuditEntry(who=who, address=address, action=action, job_id=job_id, detail=detail[:2000]))
    if listed := set(job_ids):
        session.flush()
        session.execute(insert(AUDIT_JOBS), [{"job_id": each, "entry_id": entry.id} for each in listed])


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
