"""All that one message to a RIS says. It is stored once, so that every try sends the same."""

import secrets
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel, Field

from dicom_io.identity import Identity
from pipeline.report.model import Signature
from pipeline.report.transcript import Figure, Passage, Transcript

# Receivers know a report by an identifier that comes from this, so it never changes.
NAMESPACE = uuid.UUID("6f0c1d0e-4b5a-4d57-9a53-0c6a2f1b7e44")
CORRECTED = "CORRECTED REPORT. It replaces any earlier report of this study."


def filing_of(identity: Identity, exam: str) -> str:
    """Names the report's place at a receiver. A letter replaces only those with the same filing."""
    place = (
        identity.study_uid,
        exam,
        identity.patient_id,
        identity.issuer,
        identity.birth_date,
        identity.accession_number,
    )
    return str(uuid.uuid5(NAMESPACE, ascii(place)))


class Letter(BaseModel):
    filing: str
    identity: Identity
    signature: Signature
    transcript: Transcript
    # Those that a receiver may file as numbers, away from the words.
    figures: list[Figure]
    # The keys of the main ones, the most important first.
    headline: list[str] = []
    withdraws: bool = False
    # HL7 2.5.1 allows 20 characters.
    control_id: str = Field(default_factory=lambda: secrets.token_hex(10).upper())
    written_at: datetime = Field(default_factory=lambda: datetime.now().astimezone().replace(microsecond=0))

    @property
    def issued_at(self) -> datetime:
        """In the time zone that the node had when it wrote the letter."""
        moment = self.written_at if self.withdraws else self.signature.at
        return moment.astimezone(self.written_at.tzinfo).replace(microsecond=0)

    def withdrawal(self, cause: str) -> "Letter":
        """Filed as this one was, whatever has become of the study since."""
        lines = [f"REPORT WITHDRAWN. Do not use the report that was sent for this study, or its numbers. {cause}"]
        return Letter(
            filing=self.filing,
            identity=self.identity,
            signature=self.signature.model_copy(update={"conclusion": ""}),
            transcript=Transcript(passages=[Passage(lines=lines)]),
            figures=[],
            withdraws=True,
        )


@dataclass(frozen=True)
class Dispatch:
    """A letter on its way to one receiver."""

    letter: Letter
    # Those with the same filing that this receiver has, or may have.
    earlier: Sequence[Letter] = ()
    pdf: bytes | None = None

    @property
    def transcript(self) -> Transcript:
        is_amendment = self.earlier and not self.letter.withdraws
        return self.letter.transcript.headed(CORRECTED) if is_amendment else self.letter.transcript
