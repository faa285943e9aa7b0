"""Log lines name jobs by id, and never hold a name, a patient ID or a UID."""

import logging
import re
import traceback
from typing import Any


class _OneLine(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        # Text from a peer must not be able to start a line of its own.
        return re.sub(r"[\x00-\x1f\x7f]", " ", super().formatMessage(record))

    def formatException(self, ei: Any) -> str:
        """Leaves out the exception's message, which may quote a header."""
        kind, _, trace = ei
        return "".join(traceback.format_tb(trace)) + str(kind.__name__)


def configure(level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_OneLine("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S%z"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for package in ("node", "pipeline"):
        logging.getLogger(package).setLevel(level)
    # It warns whenever a timer finds its last run still going, which is how deliveries are meant to work.
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
