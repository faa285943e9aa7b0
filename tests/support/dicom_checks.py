"""Reads our objects back as other software would."""

import subprocess

import highdicom as hd
import numpy as np

from tests.support import needs


def validator_errors(dataset, folder):
    """What dciodvfy and dsrdump object to, leaving out a Study UID that the source got wrong."""
    path = folder / f"{dataset.SOPInstanceUID}.dcm"
    dataset.save_as(path, enforce_file_format=True)
    report = subprocess.run([needs.tool("dciodvfy"), path], capture_output=True, text=True, errors="replace").stderr
    errors = [line for line in report.splitlines() if line.startswith(("Error", "Abort"))]
    if inherited := [line for line in errors if "(0x0020,0x000d)" in line and not dataset.StudyInstanceUID.is_valid]:
        errors = [line for line in errors if line not in inherited and "contains invalid data values" not in line]
    if dataset.Modality == "SR":
        dump = subprocess.run([needs.tool("dsrdump"), path], capture_output=True, text=True, errors="replace")
        errors += [line for line in dump.stderr.splitlines() if line.startswith(("E:", "F:"))] or [
            "dsrdump failed"
        ] * bool(dump.returncode)
    return errors


def seg_labels(seg, objects):
    """The SEG as a label map, over the images that it refers to."""
    series = seg.ReferencedSeriesSequence[0].SeriesInstanceUID
    images = sorted(
        (each for each in objects if each.SeriesInstanceUID == series), key=lambda image: image.InstanceNumber
    )
    labels = hd.seg.Segmentation.from_dataset(seg).get_pixels_by_source_instance(
        [image.SOPInstanceUID for image in images], combine_segments=True, assert_missing_frames_are_empty=True
    )
    return np.asarray(labels), images


def content_items(parent):
    for item in parent.get("ContentSequence", []):
        yield item
        yield from content_items(item)


def texts(sr):
    return [item.TextValue for item in content_items(sr) if item.ValueType == "TEXT"]


def number(sr, code):
    return next(
        float(item.MeasuredValueSequence[0].NumericValue)
        for item in content_items(sr)
        if item.ValueType == "NUM" and item.ConceptNameCodeSequence[0].CodeValue == code
    )
