"""`cinenode serve` as a real process that starts in a second, for tests that start it again and again.

It is forked from a server that has made its imports, and its workers are forked from it. All else is the same.
"""

import multiprocessing
import os
import sys
from contextlib import suppress

import psutil

from node.cli import main
from node.exams import registry
from node.jobs import workers
from node.storage import DataFolder
from tests.support.processes import wait_for
from tests.support.running_node import RunningNode

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["tests.support.preloaded"])


def _serve(config, log, exams, prepare):
    output = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(output, 1)
    os.dup2(output, 2)
    registry.REGISTERED = exams or registry.REGISTERED
    workers.START_METHOD = "fork"
    if prepare:
        prepare()
    sys.argv = ["cinenode", "serve", "--config", str(config)]
    main()


class _Process(FORKS.Process):
    """With the methods of subprocess.Popen that RunningNode uses."""

    def poll(self):
        return self.exitcode

    def wait(self, timeout=None):
        self.join(timeout)
        return self.exitcode

    def send_signal(self, number):
        os.kill(self.pid, number)


class ForkedNode(RunningNode):
    def __init__(self, folder, exams=(), prepare=None, **sections):
        """`exams` stand in for the registered ones. `prepare` is called in the node's process before it starts."""
        super().__init__(folder, shipped=bool(exams), **sections)
        self._arguments = self.config, self._log, list(exams), prepare

    def launch(self):
        self._log.touch()
        self.process = _Process(target=_serve, args=self._arguments)
        self.process.start()

    def workers(self):
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(self.process.pid).children()
        return []

    def kill(self):
        """SIGKILL to the node alone. Its workers must end by themselves."""
        orphans = self.workers()
        self.process.kill()
        self.process.wait()
        wait_for(lambda: all(map(_has_ended, orphans)), "the workers to follow their node", 10)
        wait_for(lambda: not DataFolder(self.settings.data_dir).in_use(), "the data folder's lock", 10)


def _has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True
