"""The dashboard's accounts."""

import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from node.cli.common import change
from node.console import DEFAULT_CONFIG, ConfigFile, read_settings, say, show_table
from pipeline.errors import UserError

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from db.models import Account

app = typer.Typer(help="Manage the dashboard's accounts.", no_args_is_help=True)

# The database's own enum would bring SQLAlchemy into --help.
RoleName = StrEnum("RoleName", ["viewer", "reader", "administrator"])


@app.command()
def add(
    name: str, role: Annotated[RoleName, typer.Option()] = RoleName.viewer, config: ConfigFile = DEFAULT_CONFIG
) -> None:
    """Make an account. The password is asked for, or read from standard input."""
    from db import accounts
    from db.models import Role

    settings, typed = read_settings(config), _ask_password()
    with change(settings, "added an account", detail=f"{name}, {role}") as session:
        accounts.add_account(session, name, Role(role), accounts.hash_password(typed))
    say(f"Added {name}, as {role}.")


@app.command()
def password(name: str, config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Set a new password, end the account's logins, and lift its lock."""
    from db import accounts

    settings, typed = read_settings(config), _ask_password()
    with change(settings, "changed a password", detail=name) as session:
        accounts.set_password(session, _account(session, name), accounts.hash_password(typed))
    say(f"Changed the password of {name}.")


@app.command("role")
def change_role(name: str, role: RoleName, config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Give an account another role, and end its logins."""
    from db import accounts
    from db.models import Role

    with change(read_settings(config), "changed a role", detail=f"{name}, {role}") as session:
        accounts.set_role(session, _account(session, name), Role(role))
    say(f"{name} now has the {role} role.")


@app.command("full-name")
def change_full_name(name: str, full_name: str, config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Set the name that the account's signatures show from now on."""
    from db import accounts

    with change(read_settings(config), "changed a full name", detail=f"{name}, {full_name}") as session:
        accounts.set_full_name(account := _account(session, name), full_name)
    say(f"{name} now signs as {accounts.signs_as(account)}.")


@app.command("title")
def change_title(name: str, title: str, config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Set the title that follows the name in the account's signatures from now on."""
    from db import accounts

    with change(read_settings(config), "changed a title", detail=f"{name}, {title}") as session:
        accounts.set_title(account := _account(session, name), title)
    say(f"{name} now signs as {accounts.signs_as(account)}.")


@app.command()
def remove(name: str, config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Remove an account, and end its logins."""
    from db import accounts

    with change(read_settings(config), "removed an account", detail=name) as session:
        accounts.remove_account(session, _account(session, name))
    say(f"Removed {name}.")


@app.command("list")
def list_accounts(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Show the accounts and their roles."""
    from sqlalchemy import select

    from db.models import Account
    from node.storage import open_database

    with open_database(read_settings(config)).read() as session:
        rows = [
            (each.name, each.role, each.full_name, each.title, "single sign-on" if each.subject else "password")
            for each in session.scalars(select(Account).order_by(Account.name))
        ]
    show_table(["Name", "Role", "Full name", "Title", "Logs in by"], rows)


def _ask_password() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    return sys.stdin.readline().rstrip("\r\n")


def _account(session: "Session", name: str) -> "Account":
    from db.accounts import find_account

    if (account := find_account(session, name)) is None:
        raise UserError(f"There is no account named {name}.")
    return account
