"""init, check and serve."""

import json
import secrets
import signal
import sys
import threading
from pathlib import Path
from typing import Annotated

import typer

from node.cli.common import change
from node.console import DEFAULT_CONFIG, ConfigFile, read_settings, say
from pipeline.errors import UserError


def init(
    config: ConfigFile = DEFAULT_CONFIG,
    data_dir: Annotated[Path, typer.Option(help="Where the node keeps its data; relative to the config.")] = Path(
        "cinenode-data"
    ),
    admin: Annotated[str, typer.Option(help="The name of the first account.")] = "admin",
) -> None:
    """Write a commented config, and make the first account."""
    from config.loading import EXAMPLE
    from db import accounts
    from db.models import Role

    text = EXAMPLE.read_text(encoding="utf-8").replace(
        '"/var/lib/cinenode"', json.dumps(str(data_dir), ensure_ascii=False)
    )
    config.parent.mkdir(parents=True, exist_ok=True)
    try:
        config.touch(0o600, exist_ok=False)
    except FileExistsError:
        raise UserError(f"{config} exists already, and was left as it is.") from None
    config.write_text(text, encoding="utf-8")
    password = None
    try:
        with change(read_settings(config), "init") as session:
            if accounts.find_account(session, admin) is None:
                password = secrets.token_urlsafe(15)
                accounts.add_account(session, admin, Role.ADMINISTRATOR, accounts.hash_password(password))
    except UserError:
        config.unlink()
        raise
    say(f"Wrote {config}. Put your PACS in it, then run `cinenode check` and `cinenode serve`.")
    if password:
        say(f"Dashboard account: {admin}")
        say(f"Password, shown only now: {password}")


def check(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Test the config, the models and each peer. On a GPU, build the TensorRT engines."""
    from node import logs
    from node.cli.checks import run_checks

    logs.configure()
    all_well = True
    for well, text in run_checks(read_settings(config)):
        say(f"{'ok    ' if well else 'FAILED'}  {text}")
        all_well &= well
    raise typer.Exit(0 if all_well else 1)


def serve(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Run the node until SIGTERM or Ctrl-C."""
    settings = read_settings(config)

    from node import logs
    from node.service import Node
    from node.upkeep import watchdog

    logs.configure()
    # The listener gives the interpreter up a dozen times for each image, and a reader's preview would keep it 5 ms.
    sys.setswitchinterval(0.0001)
    with Node(settings) as node:
        from node.web.app import bind, serving

        with bind(settings.web) as web_socket:
            node.start()
            stop = threading.Event()
            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, lambda *_: stop.set())
            with serving(node, web_socket):
                watchdog.notify("READY=1")
                stop.wait()
