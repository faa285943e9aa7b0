"""Checks passwords, and slows down whoever guesses them."""

import threading
import time
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from typing import NamedTuple

from fastapi import HTTPException, Request

from db import accounts
from db.models import Account, now
from node.web.access import address_of, check_origin, node_of

GUESS_WINDOW_S = 900
# One address is stopped well before it can lock an account's owner out.
MAX_FOR_NAME_FROM_ADDRESS, MAX_FROM_ADDRESS, MAX_FOR_NAME = 5, 20, 50


class Guess(NamedTuple):
    at: float
    name: str
    address: str
    # A guess counts only while this is the account's password. So a reset lifts the lock, whichever process makes it.
    password_hash: str | None


class Gate:
    def __init__(self) -> None:
        self._guesses: list[Guess] = []
        self._lock = threading.Lock()
        # Each hash takes 32 MiB.
        self._hashing = threading.Semaphore(2)

    def log_in(self, request: Request, name: str, password: str) -> str:
        check_origin(request)
        name = name.strip().casefold()[:64]
        checked = self.check(request, name, password)
        with node_of(request).database.write() as session:
            # The password may have been reset, or the account removed, during the check.
            account, token = accounts.find_account(session, name), None
            if account and account.password_hash == checked:
                token = accounts.start_login(session, account.id)
            # What was typed as a name may be a password, so an unknown one is not kept.
            action = accounts.LOGGED_IN if token else accounts.FAILED_LOGIN
            accounts.audit(session, name if account else "(unknown)", address_of(request), action)
        if token is None:
            raise HTTPException(401, "The name or the password is wrong.")
        return token

    def check(self, request: Request, name: str, password: str) -> str | None:
        """The account's stored hash, if this is its password."""
        with node_of(request).database.read() as session:
            account = accounts.find_account(session, name)
        guess = Guess(time.monotonic(), name, address_of(request), account.password_hash if account else None)
        self._count(guess)
        with self._hashing:
            if not accounts.password_matches(password[: accounts.MAX_PASSWORD_LENGTH], guess.password_hash):
                return None
        with self._lock:
            self._guesses = [each for each in self._guesses if (each.name, each.address) != (name, guess.address)]
        return guess.password_hash

    def hash_password(self, password: str) -> str:
        with self._hashing:
            return accounts.hash_password(password)

    def is_locked(self, account: Account) -> bool:
        """From at least one address."""
        with self._lock:
            self._forget_lapsed(account.name, account.password_hash)
            made = Counter(each.address for each in self._guesses if each.name == account.name)
        return made.total() >= MAX_FOR_NAME or max(made.values(), default=0) >= MAX_FOR_NAME_FROM_ADDRESS

    def locked_addresses(self) -> dict[str, datetime]:
        """Those from which no name can be tried, each with the time at which that ends."""
        moment, by_address = time.monotonic(), defaultdict(list)
        with self._lock:
            for guess in (each for each in self._guesses if each.at >= moment - GUESS_WINDOW_S):
                by_address[guess.address].append(guess.at)
        return {
            address: now() + timedelta(seconds=times[-MAX_FROM_ADDRESS] + GUESS_WINDOW_S - moment)
            for address, times in by_address.items()
            if len(times) >= MAX_FROM_ADDRESS
        }

    def lift(self, address: str) -> bool:
        """Forgets the address's wrong passwords. False if it had none."""
        with self._lock:
            before, self._guesses = self._guesses, [each for each in self._guesses if each.address != address]
            return len(before) > len(self._guesses)

    def _count(self, guess: Guess) -> None:
        """Counted before the check, so that guesses made at the same time all count."""
        with self._lock:
            self._forget_lapsed(guess.name, guess.password_hash)
            for_name = [each for each in self._guesses if each.name == guess.name]
            from_address = [each for each in self._guesses if each.address == guess.address]
            if len(from_address) >= MAX_FROM_ADDRESS:
                raise _too_many(f"lift the lock on {guess.address}")
            for_both = sum(each.name == guess.name for each in from_address)
            if for_both >= MAX_FOR_NAME_FROM_ADDRESS or len(for_name) >= MAX_FOR_NAME:
                raise _too_many("reset the password")
            self._guesses.append(guess)

    def _forget_lapsed(self, name: str, password_hash: str | None) -> None:
        oldest = time.monotonic() - GUESS_WINDOW_S
        self._guesses = [
            each
            for each in self._guesses
            if each.at >= oldest and (each.name != name or each.password_hash == password_hash)
        ]


def _too_many(remedy: str) -> HTTPException:
    advice = f"Try again in {GUESS_WINDOW_S // 60} minutes, or have an administrator {remedy}."
    return HTTPException(429, f"Too many wrong passwords. {advice}")


def gate_of(request: Request) -> Gate:
    gate: Gate = request.app.state.gate
    return gate
