"""The real web server in front of a still node with the real MR parts, so that a test says when each job runs."""

import socket
from contextlib import contextmanager
from functools import cached_property

from node.learning.learner import Learner
from node.web.app import serving
from tests.support.processes import LOOPBACK
from tests.support.reading_node import ReadingNode
from tests.support.still_dashboard import PARTS


class ServedNode(ReadingNode):
    readiness = {}

    @cached_property
    def learner(self):
        return Learner(self.settings, self.database)

    def health(self):
        return dict.fromkeys(PARTS, True)

    @contextmanager
    def served(self):
        with socket.create_server((LOOPBACK, 0)) as listening, serving(self, listening):
            self.url = f"http://{LOOPBACK}:{listening.getsockname()[1]}"
            yield self
        self.database.engine.dispose()
