"""What the node keeps of objects that it cannot analyse, without a listener."""

import numpy as np
import pytest
from pydicom import uid
from pynetdicom.dsutils import encode
from sqlalchemy import select

from config.settings import AngioSettings, Settings
from db.models import Instance
from dicom_io.study.inventory import take_inventory
from node.exams.function.selection import select_stacks
from node.exams.part import Request
from node.exams.registry import all_exams, enabled
from node.receiving.intake import Intake, Offer, Visit, arrival_of
from node.storage import DataFolder, open_database
from tests.support.angiograms import run_of
from tests.support.loading import tiny_stack
from tests.support.studies import changed, flat


def receive(images, folder, angio=True):
    """The statuses, and the files that were kept."""
    settings = Settings(data_dir=folder, angio=AngioSettings(enabled=angio))
    settings = settings.model_copy(update={"retention": settings.retention.model_copy(update={"min_free_gb": 0})})
    DataFolder(folder).create()
    database = open_database(settings)
    intake, visit = Intake(settings, database, enabled(all_exams(settings))), Visit("PACS")
    offers = (Offer(image.SOPClassUID, uid.ExplicitVRLittleEndian, encode(image, False, True)) for image in images)
    statuses = [intake.store(offer, visit).code for offer in offers]
    paths = {DataFolder(folder).image(image.StudyInstanceUID, image.SOPInstanceUID) for image in images}
    return statuses, sorted(path for path in paths if path.exists())


def test_a_slice_without_pixels_is_kept_with_a_warning_so_that_the_result_can_name_it(tmp_path):
    stack = tiny_stack()
    statuses, paths = receive(flat(stack[:-1]) + changed(stack[-1], PixelData=None), tmp_path)
    assert statuses == [0] * 112 + [0xB007] * 16
    (reason,) = select_stacks(take_inventory(paths, ())).options[0].input.source.reasons
    assert reason.startswith("A slice after slice 7 was left out, because its pixels are missing")


def test_a_header_alone_does_not_replace_its_image(tmp_path):
    image = tiny_stack()[0][:1]
    _, (path,) = receive(image + changed(image, PixelData=None), tmp_path)
    assert path.read_bytes().endswith(image[0].PixelData)


def captured(**values):
    return run_of(np.zeros((3, 8, 8), np.uint8), SOPClassUID=uid.SecondaryCaptureImageStorage, **values)


@pytest.mark.slow
def test_an_angiogram_saved_as_secondary_capture_gets_the_true_cause(angio_models, tmp_path):
    _, paths = receive(captured(), tmp_path)
    inventory = take_inventory(paths, ())
    (exam,) = (each for each in all_exams(Settings(data_dir=tmp_path)).values() if each.applies_to(inventory))
    exam.first.models = angio_models
    result = exam.examine(inventory, Request(), tmp_path / "out").report
    assert result.reasons[0].startswith("The angiogram was saved as Secondary Capture")


@pytest.mark.parametrize(("modality", "angio"), [("MR", True), ("XA", False)])
def test_other_captures_are_dropped(modality, angio, tmp_path):
    assert receive(captured(Modality=modality), tmp_path, angio) == ([0], [])


def test_a_spooled_file_tells_what_was_recorded_when_it_came(tmp_path):
    _, (path,) = receive(tiny_stack()[0][:1], tmp_path)
    taken = {uid.MRImageStorage: ("cine",)}
    arrival = arrival_of(path, taken)
    with open_database(Settings(data_dir=tmp_path)).read() as session:
        row = session.scalar(select(Instance))
    assert (arrival.sop_uid, arrival.content_digest, arrival.calling_ae) == (row.sop_uid, row.content_digest, "PACS")
    whole = path.read_bytes()
    for length in (0, 140, 200, len(whole) - 1):
        path.write_bytes(whole[:length])
        assert arrival_of(path, taken) is None
