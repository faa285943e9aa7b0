"""Our pictures and documents as files that need no DICOM viewer."""

from pydicom import Dataset

from pipeline.formats.png import as_png


def plain_copy(dataset: Dataset) -> bytes:
    """The PDF of an Encapsulated PDF, and else a PNG, which is animated for a loop."""
    if "EncapsulatedDocument" in dataset:
        return bytes(dataset.EncapsulatedDocument[: dataset.EncapsulatedDocumentLength])
    return as_png(dataset.pixel_array, float(dataset.FrameTime) if "FrameTime" in dataset else None)
