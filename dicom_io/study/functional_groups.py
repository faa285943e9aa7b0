"""Enhanced multi-frame objects, read like classic ones."""

from pydicom import DataElement, Dataset
from pydicom.dataelem import RawDataElement
from pydicom.tag import BaseTag

from dicom_io import values
from dicom_io.study.private_tags import GROUPS


def flattened(base: Dataset, *levels: Dataset) -> Dataset:
    """Lifts the attributes of functional groups to the top, where a classic image has them (PS3.3 C.7.6.16)."""
    flat = dict(base.items())
    for level in levels:
        for tag in level.keys():  # noqa: SIM118
            if tag.is_private:
                flat |= _vendors_own(level, tag)
            elif (group := level[tag]).VR == "SQ" and group.value:
                flat |= {} if group.keyword.startswith(("Referenced", "Derivation")) else dict(group.value[0].items())
    return Dataset(flat)


def _vendors_own(level: Dataset, tag: BaseTag) -> dict[BaseTag, DataElement | RawDataElement]:
    """Siemens keeps each frame's inversion time in a group of its own, and Philips its scale."""
    try:
        group = level[tag] if tag.group in GROUPS else None
        item = group.value[0] if group and group.VR == "SQ" and group.value else Dataset()
    except (*values.MALFORMED, OSError):
        return {}
    # Philips repeats standard attributes there, which must not overrule the standard's own groups.
    return {own: element for own, element in item.items() if own.is_private}
