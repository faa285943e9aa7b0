"""Whose study this is, kept byte for byte so that results file beside their source."""

import hashlib
import re
from datetime import date

from pydantic import BaseModel
from pydicom import Dataset
from pydicom.charset import convert_encodings, decode_bytes, python_encoding
from pydicom.datadict import dictionary_VR, tag_for_keyword
from pydicom.dataelem import DataElement, RawDataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_data_element
from pydicom.valuerep import CUSTOMIZABLE_CHARSET_VR, PN_DELIMS, TEXT_VR_DELIMS

from dicom_io import values
from dicom_io.order import Order

# Copied as bytes: decoding and encoding again would damage a name whose character set is misdeclared.
VERBATIM = ("PatientName", "PatientID", "AccessionNumber", "StudyID", "ReferringPhysicianName")
VERBATIM_IF_PRESENT = ("IssuerOfPatientID", "StudyDescription")
CORRECTABLE = ("PatientName", "PatientID", "IssuerOfPatientID", "PatientBirthDate", "AccessionNumber", "PatientSex")
ANONYMOUS = re.compile(r"(anon.*|deid.*|unknown|none|null|na|noid|removed|test|id|patient(id)?|0*|x*)", re.I)
UTF_8 = "ISO_IR 192"
# Scanners round an age up or down, and anonymisers give everyone of 89 or more the same one.
AGE_TOLERANCE_YEARS, CAPPED_AGE = 1, 89
YEARS_PER_UNIT = {"D": 1 / 365.25, "W": 7 / 365.25, "M": 1 / 12, "Y": 1.0}


def patient_digest(header: Dataset) -> str:
    """Changes when the PACS corrects who the patient is, or their size."""
    parts = [values.text(header, keyword).rstrip("^=") for keyword in CORRECTABLE]
    sizes = [values.number(header, keyword) or None for keyword in ("PatientSize", "PatientWeight")]
    return hashlib.sha256(repr((parts, sizes)).encode()).hexdigest()[:32]


def scanner_name(header: Dataset) -> str:
    return " ".join(values.text(header, keyword) for keyword in ("Manufacturer", "ManufacturerModelName")).strip()


class Identity(BaseModel):
    study_uid: str
    character_set: list[str]
    # Each byte is held as the character with the same number.
    verbatim: dict[str, str]
    name: str
    patient_id: str
    issuer: str
    accession_number: str
    birth_date: date | None
    study_date: date | None
    study_time: str
    sex: str
    recorded_age: str
    scanner: str = ""
    order: Order = Order()

    @classmethod
    def of(cls, header: Dataset) -> "Identity":
        verbatim = {
            keyword: _stored_bytes(header, keyword).decode("latin-1") for keyword in (*VERBATIM, *VERBATIM_IF_PRESENT)
        }
        time, sex = values.text(header, "StudyTime").replace(":", ""), values.text(header, "PatientSex").upper()
        age = values.text(header, "PatientAge").upper()
        return cls(
            study_uid=values.text(header, "StudyInstanceUID"),
            character_set=values.texts(header, "SpecificCharacterSet"),
            verbatim=verbatim,
            name=values.text(header, "PatientName"),
            patient_id=values.text(header, "PatientID"),
            issuer=values.text(header, "IssuerOfPatientID"),
            accession_number=values.text(header, "AccessionNumber"),
            birth_date=values.parse_date(values.text(header, "PatientBirthDate")),
            study_date=values.parse_date(values.text(header, "StudyDate")),
            study_time=time if values.parse_time(time) is not None else "",
            sex=sex if sex in ("M", "F", "O") else "",
            recorded_age=age.zfill(4) if re.fullmatch(r"\d{1,3}[DWMY]", age) else "",
            scanner=scanner_name(header),
            order=Order.of(header),
        )

    @classmethod
    def typed(cls, study_uid: str, name: str, patient_id: str, accession_number: str, day: date | None) -> "Identity":
        header = Dataset()
        header.SpecificCharacterSet, header.StudyInstanceUID = UTF_8, study_uid
        header.PatientName, header.PatientID, header.AccessionNumber = name, patient_id, accession_number
        header.StudyDate = f"{day:%Y%m%d}" if day else ""
        return cls.of(header)

    @classmethod
    def nobody(cls, sex: str = "", age_months: int | None = None) -> "Identity":
        """For input that is not DICOM, and so names no patient."""
        header = Dataset()
        header.PatientSex = sex
        if age_months is not None:
            header.PatientAge = f"{age_months:03d}M" if age_months < 24 else f"{age_months // 12:03d}Y"
        return cls.of(header)

    @property
    def as_filed(self) -> str:
        """Whatever goes into the headers of a result, as one text."""
        return self.model_dump_json(exclude={"scanner", "order"})

    @property
    def age_years(self) -> float | None:
        """On the day of the study. None where it is unknown or in doubt."""
        if self.age_doubt:
            return None
        return self._recorded_years if self._years_by_dates is None else self._years_by_dates

    @property
    def age_doubt(self) -> str | None:
        """Anonymisers often move one date and not the other, which can turn a child into an adult."""
        recorded, by_dates = self._recorded_years, self._years_by_dates
        if recorded is None:
            return None
        if self.birth_date and self.study_date and self.birth_date > self.study_date:
            return f"The recorded age is {recorded:.3g} years, but the date of birth is after the study's."
        if by_dates is None or abs(recorded - by_dates) <= AGE_TOLERANCE_YEARS or min(recorded, by_dates) >= CAPPED_AGE:
            return None
        return f"The recorded age is {recorded:.3g} years, but the dates of birth and of the study give {by_dates}."

    @property
    def _years_by_dates(self) -> int | None:
        """Anonymisers write 1900-01-01, or the study's own date, for an unknown date of birth."""
        if self.birth_date and self.study_date and date(1900, 1, 1) < self.birth_date < self.study_date:
            born, scanned = self.birth_date, self.study_date
            return scanned.year - born.year - ((scanned.month, scanned.day) < (born.month, born.day))
        return None

    @property
    def _recorded_years(self) -> float | None:
        """They write 000Y for an unknown age."""
        if self.recorded_age and int(self.recorded_age[:3]):
            return int(self.recorded_age[:3]) * YEARS_PER_UNIT[self.recorded_age[3]]
        return None

    def patient_key(self, sender: str) -> str | None:
        """Equal for one patient's studies. An ID means something only together with whoever issued it."""
        if self.birth_date is None or ANONYMOUS.fullmatch(re.sub(r"[\W_]", "", self.patient_id)):
            return None
        authority = ("issuer", self.issuer) if self.issuer else ("sender", sender)
        return hashlib.sha256(repr((self.patient_id, self.birth_date, authority)).encode()).hexdigest()

    def stamp(self, dataset: Dataset) -> None:
        """Files a finished object under this patient and study. highdicom would refuse an invalid value earlier."""
        elements = values.elements_in(dataset)
        for element in elements:
            if element.VR == "UI" and element.keyword == "StudyInstanceUID":
                element.value = self.study_uid
        # A reader's words may not fit the source's character set. Only then is the patient's name encoded afresh.
        texts = (str(element.value) for element in elements if element.VR in CUSTOMIZABLE_CHARSET_VR)
        fits = can_encode("".join(texts), self.character_set)
        if any(character_set := self.character_set if fits else [UTF_8]):
            dataset.SpecificCharacterSet = character_set
        else:
            dataset.pop("SpecificCharacterSet", None)
        for keyword, stored in self.verbatim.items():
            if stored or keyword in VERBATIM:
                written = stored.encode("latin-1")
                value = written if fits else _decoded(keyword, written, self.character_set)
                dataset.add(DataElement(keyword, dictionary_VR(keyword), value))
        dataset.PatientBirthDate = f"{self.birth_date:%Y%m%d}".zfill(8) if self.birth_date else ""
        dataset.StudyDate = f"{self.study_date:%Y%m%d}".zfill(8) if self.study_date else ""
        dataset.StudyTime, dataset.PatientSex = self.study_time, self.sex
        if self.recorded_age:
            dataset.PatientAge = self.recorded_age


def can_encode(text: str, character_set: list[str]) -> bool:
    if text.isascii():
        return True
    # Python's codecs for the sets with code extensions, and for ISO_IR 13, take letters that DICOM's do not.
    name = character_set[0] if len(character_set) == 1 else ""
    if name not in python_encoding or name in ("", "ISO_IR 6", "ISO_IR 13") or name.startswith("ISO 2022"):
        return False
    codec = python_encoding[name]
    return text.encode(codec, errors="replace").decode(codec) == text


def _decoded(keyword: str, written: bytes, character_set: list[str]) -> str:
    delimiters = PN_DELIMS | TEXT_VR_DELIMS if dictionary_VR(keyword) == "PN" else TEXT_VR_DELIMS
    return decode_bytes(written, convert_encodings(character_set), delimiters)


def _stored_bytes(header: Dataset, keyword: str) -> bytes:
    element = header.get_item(tag_for_keyword(keyword) or 0)
    if element is None:
        return b""
    if isinstance(element, RawDataElement):
        return (element.value or b"").rstrip(b" \0")
    buffer = DicomBytesIO()
    buffer.is_little_endian = buffer.is_implicit_VR = True
    write_data_element(buffer, element, header.get("SpecificCharacterSet"))
    return bytes(buffer.getvalue()[8:]).rstrip(b" \0")
