"""A rejection note (IHE IOCM), on which an archive hides the objects that it names."""

from collections.abc import Sequence

import highdicom as hd
from pydicom import uid
from pydicom.sr.coding import Code

from dicom_io.identity import Identity
from dicom_io.study.rejection_notes import NOTE_CLASS, Cause
from dicom_io.write.publication import OutputKind, Publication, Reference
from dicom_io.write.writer import EQUIPMENT, Output, OutputSeries, Writer, new_uid
from pipeline.report.model import Report

SERIES_OFFSET = 29


def rejection_note(
    identity: Identity, marked: Report, publication: Publication, objects: Sequence[Reference]
) -> list[Output]:
    """An archive may go on showing what is rejected for its quality, so the cause is always patient safety."""
    writer = Writer(identity, marked, publication)
    cause, series = Cause.PATIENT_SAFETY, writer.series(SERIES_OFFSET, "rejection note")
    named = []
    for each in objects:
        stub = writer.instance(OutputSeries(each.series_uid, 1, ""), NOTE_CLASS, "KO")
        stub.SOPClassUID, stub.SOPInstanceUID = each.sop_class, each.sop_uid
        if "Image Storage" in uid.UID(each.sop_class).name or each.sop_class == uid.SegmentationStorage:
            # highdicom tells an image from another object by these.
            stub.Rows = stub.Columns = 1
        named.append(stub)
    dataset = hd.ko.KeyObjectSelectionDocument(
        evidence=named,
        content=hd.ko.KeyObjectSelection(Code(cause.code, "DCM", cause.meaning), named),
        series_instance_uid=series.uid,
        series_number=series.number,
        sop_instance_uid=new_uid(),
        instance_number=1,
        series_description=series.description,
        transfer_syntax_uid=uid.ExplicitVRLittleEndian,
        **EQUIPMENT,
    )
    return writer.finish([Output(OutputKind.SR, "rejection-note", dataset)])
