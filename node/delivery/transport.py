"""What the transports have in common."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS

from dicom_io.write.messages.letter import Dispatch
from pipeline.report.transcript import printable

DUPLICATE = 0x0111
PROCESSING_FAILURE, RESOURCE_LIMITATION = 0x0110, 0x0213
# PS3.18 I.2.2.
SYNTAX_NOT_SUPPORTED = 0xC122
# Failure reasons of Azure's DICOM service. The second means that another request is still storing the object.
ALREADY_STORED, BEING_STORED = 0xB00E, 0xB00F
# What reading an answer raises when it is not the JSON that was expected.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError)
MAX_WORDS_LENGTH = 500


@dataclass(frozen=True)
class Receipt:
    stored: bool
    message: str | None = None
    # The peer says that the object itself is at fault.
    final: bool = False
    wrong_syntax: bool = False
    # The peer's own. They may name the patient, so they are not for the log.
    words: str = ""
    # The peer may have kept it all the same.
    unanswered: bool = False

    @property
    def in_full(self) -> str:
        """In whole sentences, since others follow it."""
        said = printable(self.words[:MAX_WORDS_LENGTH]).strip()
        text = f"{self.message} It said: {said}" if said else self.message or ""
        return text if text.endswith((".", "!", "?")) else f"{text}."

    @classmethod
    def from_status(cls, code: int) -> "Receipt":
        """PS3.4 B.2.3 and PS3.7 C. The peer's own comment is left out, because it may name the patient."""
        if code == 0:
            return cls(True)
        if STORAGE_SERVICE_CLASS_STATUS.get(code, ("",))[0] == "Warning" or code >> 12 == 0xB or code == DUPLICATE:
            return cls.warned(code)
        return cls.refused(code)

    @classmethod
    def warned(cls, code: int) -> "Receipt":
        return cls(True, f"Stored with {_described(code)}.")

    @classmethod
    def refused(cls, code: int) -> "Receipt":
        passing = code >> 8 == 0xA7 or code in (PROCESSING_FAILURE, RESOURCE_LIMITATION, BEING_STORED)
        return cls(
            False, f"Refused with {_described(code)}.", final=not passing, wrong_syntax=code == SYNTAX_NOT_SUPPORTED
        )


def _described(code: int) -> str:
    category, meaning = STORAGE_SERVICE_CLASS_STATUS.get(code, ("", "unknown status"))
    return f"status 0x{code:04X} ({meaning or category})"


Send = Callable[[Path, str], Receipt]
Post = Callable[[Dispatch], Receipt]


class Transport(Protocol):
    """Raises PeerError when the peer as a whole is at fault."""

    def open(self, sop_classes: Sequence[str]) -> AbstractContextManager[Send]: ...
    def probe(self) -> None: ...


class LetterTransport(Protocol):
    """Takes one letter each time that it is opened. After a PeerError from `Post`, the peer may have the letter."""

    def open(self) -> AbstractContextManager[Post]: ...
    def probe(self) -> None: ...
