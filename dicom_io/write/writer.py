"""What every object that we write has in common."""

import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from anyascii import anyascii
from pydicom import Dataset, FileMetaDataset, uid

from dicom_io.identity import VERBATIM, Identity
from dicom_io.pixel_history import UNTOUCHED, PixelHistory
from dicom_io.write.publication import OutputKind, Publication, series_number
from pipeline.about import NAME, NOTICE, VERSION
from pipeline.report.edition import Edition, Paper
from pipeline.report.model import Report, Status
from pipeline.report.transcript import ASCII

SYNTHETIC_ISSUER = "CINENODE-PHANTOM"
# Stands in until `Identity.stamp` writes the real one, which may be invalid.
PLACEHOLDER_STUDY = "2.25.1"
STAMPED_LATER = (*VERBATIM, "PatientBirthDate", "PatientSex", "StudyDate", "StudyTime")
# By the names of highdicom's arguments, which are DICOM's keywords.
EQUIPMENT: dict[str, Any] = {
    "manufacturer": NAME,
    "manufacturer_model_name": NAME,
    "software_versions": VERSION,
    "device_serial_number": "0",
}


@dataclass(frozen=True)
class Output:
    kind: OutputKind
    name: str
    dataset: Dataset
    variant: str = ""
    # For an object that a later version may share: the digest of what it holds.
    content: str = ""


def plain(text: str) -> str:
    """Our own signs become ASCII, which fits any character set. The letters of a reader's name stay as they are."""
    letters = text.translate(ASCII)
    return "".join(" " if unicodedata.category(letter) in ("Cc", "Cs", "Zs") else letter for letter in letters)


def new_uid() -> str:
    return str(uid.generate_uid(prefix=None))


@dataclass(frozen=True)
class OutputSeries:
    uid: str
    number: int
    description: str


class Writer:
    """Numbers, names and stamps the objects of one result."""

    def __init__(self, identity: Identity, result: Report, publication: Publication) -> None:
        self.identity, self.result, self.publication = identity, result, publication

    @property
    def synthetic(self) -> bool:
        return self.identity.issuer == SYNTHETIC_ISSUER

    @property
    def paper(self) -> Paper:
        return Paper[self.publication.paper.upper()]

    @property
    def edition(self) -> Edition:
        publication = self.publication
        return Edition(self.result, publication.version, self.synthetic, publication.replaced, publication.replaced_by)

    def series(self, offset: int, name: str) -> OutputSeries:
        version = self.publication.version
        # A viewer cuts a long description short, so the warning comes first.
        unremarkable = self.result.status is Status.OK and not self.result.signature
        warning = "" if unremarkable else f"{self.result.verdict} "
        description = f"{warning}{NAME} {name}{f' v{version}' if version > 1 else ''} (research)"
        return OutputSeries(new_uid(), series_number(version, offset), description)

    def instance(self, series: OutputSeries, sop_class: str, modality: str, number: int = 1) -> Dataset:
        """Not highdicom's SOPClass, which takes half a second to load, and which a picture has no other use for."""
        dataset, now = Dataset(), datetime.now(UTC).astimezone()
        dataset.file_meta = FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        dataset.SOPClassUID, dataset.SOPInstanceUID, dataset.InstanceNumber = sop_class, new_uid(), number
        dataset.InstanceCreationDate, dataset.InstanceCreationTime = f"{now:%Y%m%d}", f"{now:%H%M%S}"
        dataset.SeriesInstanceUID, dataset.SeriesNumber = series.uid, series.number
        dataset.SeriesDescription, dataset.Modality, dataset.BodyPartExamined = series.description, modality, "HEART"
        dataset.StudyInstanceUID = PLACEHOLDER_STUDY
        equipment = {name.title().replace("_", ""): value for name, value in EQUIPMENT.items()}
        for keyword, value in (dict.fromkeys(STAMPED_LATER) | equipment).items():
            setattr(dataset, keyword, value)
        return dataset

    @property
    def comment(self) -> str:
        """In ASCII, so that images keep the source's character set whatever a reason quotes."""
        return anyascii(plain(" ".join([f"{self.result.verdict}.", *self.result.reasons, NOTICE])))

    def finish(self, outputs: list[Output], history: PixelHistory = UNTOUCHED) -> list[Output]:
        """`history` is that of the images that they were made from."""
        now = datetime.now(UTC).astimezone()
        for output in outputs:
            dataset = output.dataset
            dataset.SeriesDate = dataset.ContentDate = f"{now:%Y%m%d}"
            dataset.SeriesTime = dataset.ContentTime = f"{now:%H%M%S}"
            self.identity.stamp(dataset)
            history.stamp(dataset)
        return outputs
