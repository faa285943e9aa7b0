"""Attributes by their keywords."""

from pydicom import Dataset


def with_attributes(dataset: Dataset, **attributes: object) -> Dataset:
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset
