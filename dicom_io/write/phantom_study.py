"""The phantom as a scanner would write it, labelled as synthetic."""

from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

from dicom_io.write.attributes import with_attributes
from dicom_io.write.writer import SYNTHETIC_ISSUER, new_uid
from pipeline.cine.measurement.measure import Measurements, measure_volumes
from pipeline.cine.phantom.long_axis import VIEW_DEGREES, PhantomView
from pipeline.cine.phantom.stack import BEAT_MS, WHOLE_EXAM, Phantom
from pipeline.cine.phantom.truth import true_motion
from pipeline.imaging.arrays import Floats
from pipeline.imaging.geometry import Placement

STACK_SERIES = 5
TRUE_VOLUMES = ("lv_edv_ml", "lv_esv_ml", "lv_ef_pct", "rv_edv_ml", "rv_esv_ml", "rv_ef_pct", "lv_mass_g")


def demonstration(study_date: date) -> tuple[list[Dataset], Measurements]:
    """A whole exam, and the true values to show beside what is measured in it."""
    views = [PhantomView.named(WHOLE_EXAM, name) for name in VIEW_DEGREES]
    volumes = measure_volumes(WHOLE_EXAM.truth())
    truth = {key: volumes[key] for key in TRUE_VOLUMES} | true_motion(WHOLE_EXAM)
    return phantom_study(WHOLE_EXAM, study_date, views), truth


def phantom_study(phantom: Phantom, study_date: date, views: Sequence[PhantomView] = ()) -> list[Dataset]:
    """The stack comes first, and then a series for each long-axis view."""
    shared = {
        "SOPClassUID": uid.MRImageStorage,
        "StudyInstanceUID": new_uid(),
        "FrameOfReferenceUID": new_uid(),
        "PatientName": "SYNTHETIC^PHANTOM",
        "PatientID": "PHANTOM-1",
        "IssuerOfPatientID": SYNTHETIC_ISSUER,
        "PatientBirthDate": "19700101",
        "PatientSex": "M",
        "PatientSize": "1.76",
        "PatientWeight": "75",
        "StudyDate": f"{study_date:%Y%m%d}",
        "StudyTime": "090000",
        "StudyID": "1",
        "AccessionNumber": "DEMO",
        "StudyDescription": "Synthetic phantom, not a patient",
        "Modality": "MR",
        "Manufacturer": "Synthetic",
        "ImageType": ["ORIGINAL", "PRIMARY", "M"],
        "ScanningSequence": "GR",
        "SequenceVariant": "SS",
        "NominalInterval": round(BEAT_MS),
        "CardiacNumberOfImages": phantom.phases,
    }
    images = list(_series(shared, STACK_SERIES, "short-axis", phantom.cine().pixels, phantom.placement))
    for number, view in enumerate(views, start=STACK_SERIES + 1):
        images += _series(shared, number, "long-axis", view.cine().pixels, view.placement)
    return images


def _series(
    shared: dict[str, object], number: int, plane: str, pixels: Floats, placement: Placement
) -> Iterator[Dataset]:
    phases, slices = pixels.shape[:2]
    attributes = shared | {
        "SeriesInstanceUID": new_uid(),
        "SeriesDescription": f"Synthetic {plane} cine",
        "SeriesNumber": number,
        "ImageOrientationPatient": [f"{part:.6f}" for part in placement.orientation],
        "PixelSpacing": list(placement.pixel_mm),
        "SliceThickness": f"{placement.thickness_mm:g}",
    }
    for instance, (index, phase) in enumerate(np.ndindex(slices, phases), start=1):
        image = Dataset()
        image.file_meta = FileMetaDataset()
        image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        with_attributes(image, InstanceNumber=instance, **attributes)
        image.TriggerTime = f"{phase * BEAT_MS / phases:.1f}"
        image.ImagePositionPatient = [f"{part:.4f}" for part in placement.origins[index]]
        image.set_pixel_data(pixels[phase, index].astype("<u2"), "MONOCHROME2", 12, generate_instance_uid=False)
        image.SOPInstanceUID = new_uid()
        yield image
