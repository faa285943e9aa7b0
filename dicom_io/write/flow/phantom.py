"""The flow phantom as a Siemens scanner would write it: a series of magnitudes, and then one of phases."""

from collections.abc import Iterator

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

from dicom_io.write.attributes import with_attributes
from dicom_io.write.writer import new_uid
from pipeline.flow.plane import FlowPlane

STEPS = 4096


def flow_series(plane: FlowPlane, like: Dataset, number: int) -> Iterator[Dataset]:
    """In the study of the image `like`, as the series `number` and the next."""
    placement = plane.phase.geometry.placement
    assert placement
    phases = np.clip(np.round((plane.shares + 1) * STEPS / 2), 0, STEPS - 1).astype(np.float32)
    shared: dict[str, object] = {element.keyword: element.value for element in like if element.keyword}
    shared |= {
        "SeriesDescription": "Synthetic flow",
        "SequenceName": f"*fl2d1_v{plane.venc_cm_s:.0f}in",
        "SequenceVariant": "SP",
        "NominalInterval": round(plane.beat.length_ms),
        "CardiacNumberOfImages": len(phases),
        "ImagePositionPatient": [f"{part:.4f}" for part in placement.origins[0]],
        "ImageOrientationPatient": [f"{part:.6f}" for part in placement.orientation],
        "PixelSpacing": list(placement.pixel_mm),
        "SliceThickness": f"{placement.thickness_mm:g}",
    }
    rescale: dict[str, object] = {"RescaleSlope": 2, "RescaleIntercept": -STEPS, "RescaleType": "US"}
    for offset, (kind, pixels, own) in enumerate((("M", plane.brightness, {}), ("P", phases, rescale))):
        series: dict[str, object] = {
            "SeriesInstanceUID": new_uid(),
            "SeriesNumber": number + offset,
            "ImageType": ["ORIGINAL", "PRIMARY", kind],
        }
        for frame, time_ms in enumerate(plane.beat.times_ms):
            image = with_attributes(Dataset(), **shared | series | own)
            image.file_meta = FileMetaDataset()
            image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
            image.InstanceNumber, image.TriggerTime = frame + 1, f"{time_ms:.1f}"
            image.set_pixel_data(pixels[frame].astype("<u2"), "MONOCHROME2", 12, generate_instance_uid=False)
            image.SOPInstanceUID = new_uid()
            yield image
