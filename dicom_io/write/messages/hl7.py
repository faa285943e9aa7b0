"""HL7 2.5.1: an ORU^R01 as IHE Results Distribution lays it out, and the acknowledgement that answers it."""

import base64
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from datetime import date, datetime

from dicom_io.identity import Identity
from dicom_io.write.messages.letter import Dispatch
from pipeline.report.transcript import Figure, printable

# Chapter 2.7. A field of two quotation marks alone would tell the receiver to delete its value.
ESCAPES = str.maketrans({"\\": "\\E\\", "|": "\\F\\", "^": "\\S\\", "&": "\\T\\", "~": "\\R\\"})
NULL, ESCAPED_NULL = '""', "\\X2222\\"
REPORT, STUDY = "18748-4^Diagnostic Imaging Report^LN", "113014^DICOM Study^DCM"
FLAGS = {"low": "L", "normal": "N", "high": "H", None: ""}


@dataclass(frozen=True)
class Envelope:
    """MSH-3 to MSH-6, in order. Each is a name, or an HD with its own ^ marks."""

    sending_application: str
    sending_facility: str = ""
    receiving_application: str = ""
    receiving_facility: str = ""
    # For images that do not say who issued the patient's ID.
    issuer: str = ""


def escaped(text: str) -> str:
    """No delimiter, line end or framing byte is left."""
    return ESCAPED_NULL if text == NULL else printable(text).translate(ESCAPES)


def oru(dispatch: Dispatch, envelope: Envelope) -> bytes:
    letter = dispatch.letter
    identity, order = letter.identity, letter.identity.order
    status = "C" if dispatch.earlier or letter.withdraws else "F"
    *ends, default_issuer = astuple(envelope)
    procedure = order.procedure
    service = _parts(procedure.code, procedure.meaning, procedure.scheme) if procedure else REPORT
    header = {
        2: "^~\\&",
        **{number: _parts(*end.split("^")) for number, end in enumerate(ends, start=3)},
        7: _moment(letter.written_at),
        9: "ORU^R01^ORU_R01",
        10: letter.control_id,
        11: "P",
        12: "2.5.1",
        18: "UNICODE UTF-8",
    }
    request = {
        1: "1",
        2: escaped(order.placer_number),
        3: escaped(order.filler_number or identity.accession_number),
        4: service,
        7: _study_time(identity),
        18: escaped(identity.accession_number),
        22: _moment(letter.issued_at),
        25: status,
        27: "^^^^^R",
        32: _parts(letter.signature.account, letter.signature.reader, mark="&"),
        44: service,
    }
    segments = [
        # The separator itself is MSH-1.
        _segment("MSH", header, first=2),
        _segment("PID", _patient(identity, default_issuer)),
        _segment("PV1", {1: "1", 2: "U"}),
        _segment("OBR", request),
        _segment("TQ1", {1: "1", 9: "R^Routine^HL70485"}),
    ]
    seen: Counter[str] = Counter()
    for number, observation in enumerate(_observations(dispatch), start=1):
        # OBX-4 tells apart those with one code, such as the text and the PDF.
        seen[code := observation[3].partition("^")[0]] += 1
        segments.append(_segment("OBX", observation | {1: str(number), 4: str(seen[code]), 11: status}))
    return "".join(segments).encode()


def _patient(identity: Identity, default_issuer: str) -> dict[int, str]:
    oid = identity.order.issuer_oid
    issuer = _parts(identity.issuer or ("" if oid else default_issuer), oid, oid and "ISO", mark="&")
    return {
        1: "1",
        3: f"{escaped(identity.patient_id)}^^^{issuer}^MR",
        5: "~".join(filter(None, map(_name, identity.name.split("=")))) or "UNKNOWN",
        7: _day(identity.birth_date),
        8: identity.sex or "U",
    }


def _name(dicom_name: str) -> str:
    """DICOM puts the prefix before the suffix, and HL7 after it."""
    family, given, middle, prefix, suffix = (*dicom_name.split("^"), "", "", "", "")[:5]
    return _parts(family, given, middle, suffix, prefix)


def _observations(dispatch: Dispatch) -> Iterator[dict[int, str]]:
    yield {2: "ST", 3: STUDY, 5: escaped(dispatch.letter.identity.study_uid)}
    # In a TX, each repetition starts a new line (chapter 2.A.78).
    yield {2: "TX", 3: REPORT, 5: "~".join(map(escaped, dispatch.transcript.as_text().split("\n")))}
    yield from map(_numeric, dispatch.letter.figures)
    if dispatch.pdf:
        yield {2: "ED", 3: REPORT, 5: f"^Application^PDF^Base64^{base64.b64encode(dispatch.pdf).decode()}"}


def _numeric(figure: Figure) -> dict[int, str]:
    return {
        2: "NM",
        3: _parts(figure.code.value, figure.name, figure.code.scheme),
        5: figure.number,
        6: _parts(figure.ucum, figure.ucum, "UCUM"),
        7: "-".join(f"{limit:g}" for limit in figure.normal or ()),
        8: FLAGS[figure.flag],
    }


def _segment(name: str, fields: dict[int, str], first: int = 1) -> str:
    return "|".join([name, *(fields.get(number, "") for number in range(first, max(fields) + 1))]).rstrip("|") + "\r"


def _parts(*texts: str, mark: str = "^") -> str:
    return mark.join(map(escaped, texts)).rstrip(mark)


def _day(day: date | None) -> str:
    return day.isoformat().replace("-", "") if day else ""


def _study_time(identity: Identity) -> str:
    clock = re.match(r"(\d\d){0,3}", identity.study_time)
    return _day(identity.study_date) + (clock[0] if clock and identity.study_date else "")


def _moment(moment: datetime) -> str:
    return f"{moment:%Y%m%d%H%M%S%z}"


@dataclass(frozen=True)
class Acknowledgement:
    code: str
    control_id: str
    words: str

    @property
    def accepts(self) -> bool:
        """A receiver in enhanced mode says CA."""
        return self.code in ("AA", "CA")

    @classmethod
    def read(cls, message: bytes) -> "Acknowledgement | None":
        text = message.decode(errors="replace").lstrip("\ufeff\r\n ")
        if not text.startswith("MSH") or len(text) < 8:
            return None
        field, component, repeat, escape, sub = list(text[3:8])
        marks = {"F": field, "S": component, "R": repeat, "E": escape, "T": sub}
        sequence = re.compile(f"{re.escape(escape)}([FSRET]){re.escape(escape)}")
        segments = [[*line.split(field), *[""] * 9] for line in re.split(r"[\r\n]+", text)]
        if (answer := next((each for each in segments if each[0] == "MSA"), None)) is None:
            return None
        # MSA-3 and MSA-6, and ERR-1 before version 2.5, or ERR-2, 3, 7 and 8 since.
        said = [answer[3], answer[6], *(each[n] for each in segments if each[0] == "ERR" for n in (1, 2, 3, 7, 8))]
        spaced = (" ".join(part.replace(component, " ").replace(sub, " ").split()) for part in said)
        words = dict.fromkeys(sequence.sub(lambda found: marks[found[1]], part) for part in spaced if part)
        return cls(answer[1].strip(), answer[2].strip(), "; ".join(words))
