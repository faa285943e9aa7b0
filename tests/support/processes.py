"""Starts servers on loopback, and waits for things."""

import fnmatch
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

LOOPBACK = "127.0.0.1"
CINENODE = [sys.executable, "-m", "node"]
_handed_out = set()


def free_port():
    while True:
        with socket.create_server((LOOPBACK, 0)) as probe:
            port = probe.getsockname()[1]
        if port not in _handed_out:
            _handed_out.add(port)
            return port


def wait_for(condition, what, seconds=120):
    started = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - started
        assert waited < seconds, f"timed out waiting for {what() if callable(what) else what}"
        # Asking takes processor time from what is waited for.
        time.sleep(min(0.05 + waited / 50, 0.25))
    return value


def is_listening(port):
    with suppress(OSError), socket.create_connection((LOOPBACK, port), 1):
        return True
    return False


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        for member in (*psutil.Process(process.pid).children(recursive=True), process):
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@contextmanager
def server(command, log, port=None, **options):
    with log.open("ab") as output:
        process = subprocess.Popen([str(part) for part in command], stdout=output, stderr=output, **options)
    try:
        if port:
            wait_for(lambda: process.poll() is not None or is_listening(port), f"{command[0]} to start")
            assert process.poll() is None, log.read_text()
        yield process
    finally:
        if process.poll() is None:
            kill_tree(process)


def cinenode(*arguments, **options):
    return subprocess.run([*CINENODE, *map(str, arguments)], capture_output=True, text=True, timeout=900, **options)


def files_below(folder, pattern):
    """While a node removes folders there, which would make `rglob` raise."""
    return [name for _, _, names in os.walk(folder) for name in fnmatch.filter(names, pattern)]
