"""The order that a study was made for, as the worklist put it into the images."""

from pydantic import BaseModel
from pydicom import Dataset

from dicom_io import values


class Procedure(BaseModel):
    code: str
    scheme: str
    meaning: str


class Order(BaseModel):
    placer_number: str = ""
    filler_number: str = ""
    procedure: Procedure | None = None
    # The OID of whoever issued the patient's ID.
    issuer_oid: str = ""

    @classmethod
    def of(cls, header: Dataset) -> "Order":
        request = _request(header)
        issuer = _first(header, "IssuerOfPatientIDQualifiersSequence")
        is_oid = values.text(issuer, "UniversalEntityIDType") == "ISO"

        def number(keyword: str) -> str:
            return values.text(request, keyword) or values.text(header, keyword)

        return cls(
            placer_number=number("PlacerOrderNumberImagingServiceRequest"),
            filler_number=number("FillerOrderNumberImagingServiceRequest"),
            procedure=_procedure(_first(request, "RequestedProcedureCodeSequence"))
            or _procedure(_first(header, "RequestedProcedureCodeSequence"))
            or _procedure(_first(header, "ProcedureCodeSequence")),
            issuer_oid=values.text(issuer, "UniversalEntityID") if is_oid else "",
        )


def _request(header: Dataset) -> Dataset:
    """One study may serve several orders, and a PACS that mends the accession number may leave the old request in."""
    accession = values.text(header, "AccessionNumber")
    requests = _items(header, "RequestAttributesSequence")
    own = [each for each in requests if values.text(each, "AccessionNumber") in (accession, "")]
    return own[0] if len(own) == 1 else Dataset()


def _procedure(item: Dataset) -> Procedure | None:
    code, scheme, meaning = (values.text(item, each) for each in ("CodeValue", "CodingSchemeDesignator", "CodeMeaning"))
    return Procedure(code=code, scheme=scheme, meaning=meaning) if code else None


def _items(dataset: Dataset, keyword: str) -> list[Dataset]:
    return [item for item in values.value(dataset, keyword) or () if isinstance(item, Dataset)]


def _first(dataset: Dataset, keyword: str) -> Dataset:
    return next(iter(_items(dataset, keyword)), Dataset())
