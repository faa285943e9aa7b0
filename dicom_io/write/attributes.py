"""The values of attributes, as we write them."""

from uuid import NAMESPACE_OID, uuid5

from pydicom import Dataset
from pydicom.valuerep import DSfloat


def with_attributes(dataset: Dataset, **attributes: object) -> Dataset:
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def decimals(*numbers: float) -> list[DSfloat]:
    return [DSfloat(round(number, 8), auto_format=True) for number in numbers]


def lasting_uid(*of: object) -> str:
    """The same in every version of a result, since they may share images."""
    return f"2.25.{uuid5(NAMESPACE_OID, repr(of)).int}"
