"""Lets a version refer to the images and SEGs of the one before, where they have not changed."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pydicom import Dataset

from dicom_io.write.writer import Output, Writer

# These say when and in which version an image was written, and nothing of what it shows.
OF_THE_VERSION = {
    *("SOPInstanceUID", "SeriesInstanceUID", "SeriesNumber", "SeriesDescription", "ImageComments", "SoftwareVersions"),
    *("InstanceCreationDate", "InstanceCreationTime", "ContentDate", "ContentTime", "SeriesDate", "SeriesTime"),
}


def shared_images(writer: Writer, images: Sequence[Output], *more: object) -> list[Output]:
    """Takes a whole series, before anything refers to it. `more` is whatever has yet to be stamped on it."""
    return shared(writer, images, [*more, *(value for image in images for value in _values(image.dataset))])


def shared(writer: Writer, series: Sequence[Output], content: Iterable[object]) -> list[Output]:
    """If the version before had this content under these names, they take its UIDs, and its files stand for them."""
    digest = hashlib.sha256(writer.identity.as_filed.encode())
    for part in (*(output.name for output in series), *content):
        digest.update(part if isinstance(part, bytes) else repr(part).encode(errors="replace"))
    key, sent = digest.hexdigest(), writer.publication.sent
    if all(output.name in sent and sent[output.name].content == key for output in series):
        for output in series:
            output.dataset.SeriesInstanceUID = sent[output.name].series_uid
            output.dataset.SOPInstanceUID = sent[output.name].sop_uid
    return [replace(output, content=key) for output in series]


def _values(dataset: Dataset) -> Iterable[object]:
    return (each.value for each in dataset.iterall() if each.VR != "SQ" and each.keyword not in OF_THE_VERSION)
