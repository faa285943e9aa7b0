"""The report on paper. A printed page leaves its DICOM header behind, so each one names the patient."""

from collections.abc import Sequence

from dicom_io.identity import Identity
from dicom_io.write.writer import Writer
from pipeline.formats.pictures import read_logo
from pipeline.report.blocks import Page, Picture, Text
from pipeline.report.edition import Letterhead, size_in_head
from pipeline.report.typesetting import typeset

NOT_RECORDED = "not recorded"


def as_pdf(pages: Sequence[Page], writer: Writer, title: str, facts: Sequence[str] = ()) -> bytes:
    """`facts` are printed with the patient's ID and date of birth."""
    lines, logo = writer.publication.letterhead, writer.publication.logo
    site = [Text(line, 19, "faint") if place else Text(line, 30, bold=True) for place, line in enumerate(lines)]
    picture = Picture(read_logo(logo)) if logo else None
    return typeset(
        pages, writer.edition, Letterhead(writer.paper, title, _banner(writer.identity, facts), site, picture)
    )


def printed_name(name: str) -> str:
    """PS3.5 6.2.1: family^given^middle^prefix^suffix, in up to three scripts that `=` divides."""
    forms = []
    for form in name.split("="):
        family, given, middle, prefix, suffix = (*form.split("^"), "", "", "", "")[:5]
        others = " ".join(filter(None, [prefix, given, middle, suffix]))
        forms.append(", ".join(filter(None, [family, others])))
    return "  /  ".join(filter(None, forms))


def _banner(identity: Identity, facts: Sequence[str]) -> list[Text]:
    """A long name wraps, since one that is cut short may be another person's."""
    born = f"{identity.birth_date:%d %B %Y}" if identity.birth_date else NOT_RECORDED
    scanned = f"{identity.study_date:%d %B %Y}" if identity.study_date else NOT_RECORDED
    patient = [f"ID {identity.patient_id or NOT_RECORDED}", f"Born {born}", *facts]
    study = [
        f"Accession {identity.accession_number or NOT_RECORDED}",
        f"Study date {scanned}",
        f"Scanner {identity.scanner or NOT_RECORDED}",
    ]
    name = printed_name(identity.name) or f"Name {NOT_RECORDED}"
    lines = [(name, 32), ("  ·  ".join(patient), 22), ("  ·  ".join(study), 22)]
    return [Text(words, size_in_head(words, size)) for words, size in lines]
