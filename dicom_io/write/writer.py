"""What every object that we write has in common."""

import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import highdicom as hd
from anyascii import anyascii
from pydicom import Dataset, uid
from pydicom.sr.coding import Code

from dicom_io.identity import Identity
from dicom_io.pixel_history import UNTOUCHED, PixelHistory
from dicom_io.write.publication import OutputKind, Publication, series_number
from pipeline.about import NAME, NOTICE, VERSION
from pipeline.report.edition import Edition, Paper
from pipeline.report.model import Report, Status
from pipeline.report.transcript import ASCII

SYNTHETIC_ISSUER = "CINENODE-PHANTOM"
# Stands in until `Identity.stamp` writes the real one, which may be invalid.
PLACEHOLDER_STUDY = "2.25.1"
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


def code_item(code: Code) -> list[Dataset]:
    return [hd.sr.CodedConcept.from_code(code)]


def load_tables() -> None:
    """highdicom reads the standard's tables when it makes its first object, which takes a third of a second."""
    writer = Writer(Identity.nobody(), Report.rejected(""), Publication())
    writer.instance(writer.series(0, ""), uid.MRImageStorage, "MR")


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
        dataset = hd.SOPClass(
            study_instance_uid=PLACEHOLDER_STUDY,
            series_instance_uid=series.uid,
            series_number=series.number,
            sop_instance_uid=new_uid(),
            sop_class_uid=sop_class,
            instance_number=number,
            modality=modality,
            transfer_syntax_uid=uid.ExplicitVRLittleEndian,
            series_description=series.description,
            **EQUIPMENT,
        )
        dataset.BodyPartExamined = "HEART"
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
