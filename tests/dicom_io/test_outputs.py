from dataclasses import replace
from datetime import date

import highdicom as hd
import numpy as np
import pytest
from pydicom import dcmread, dcmwrite, uid
from pydicom.sr.codedict import Collection
from pydicom.sr.coding import Code

from dicom_io.identity import Identity
from dicom_io.write.cine.render import render_measurements
from dicom_io.write.cine.wall_motion import SEGMENT_CODES
from dicom_io.write.compression import read_uncompressed
from dicom_io.write.publication import Publication, Reference, SrTitle
from pipeline.about import NOTICE
from pipeline.cine.follow_up import compared_with
from pipeline.cine.measurement.catalogue import CATALOGUE
from pipeline.cine.measurement.wall import SEGMENTS
from pipeline.report.model import Software
from tests.support import studies
from tests.support.dicom_checks import content_items, number, seg_labels, texts, validator_errors
from tests.support.rendered import as_read, everything, pdf_pages

SECOND = Publication(
    2, tuple(SrTitle), {SrTitle.DIAGNOSTIC: Reference("2.25.7", "1.2.840.10008.5.1.4.1.1.88.33", "2.25.8")}
)


@pytest.fixture(scope="module")
def normal(examined):
    stored = examined(studies.phantom())[1]
    before = stored.result.model_copy(
        update={"measurements": {"lv_ef_pct": 20.0}, "margins": {}, "software": Software(bundle="old")}
    )
    stored = replace(stored, result=compared_with(stored.result, before, date(2020, 2, 3)))
    return stored, everything(stored, Publication())


@pytest.fixture(scope="module")
def reviewed(examined):
    untidy = {"PatientSex": "U", "StudyTime": "09:00:00", "PatientBirthDate": "00000000", "ScanningSequence": "SE"}
    stored = examined(studies.phantom(**untidy)[:60])[1]
    return stored, everything(stored, SECOND)


@pytest.fixture(scope="module")
def rejected(examined):
    stored = examined(studies.phantom()[:30])[1]
    return stored, everything(stored, Publication())


@pytest.mark.parametrize("case", ["normal", "reviewed", "rejected"])
def test_the_validators_accept_every_object(case, request, tmp_path):
    objects = request.getfixturevalue(case)[1]
    assert {name: errors for name, dataset in objects.items() if (errors := validator_errors(dataset, tmp_path))} == {}


def test_every_object_is_the_same_in_implicit_vr(normal, tmp_path):
    for dataset in normal[1].values():
        dataset.save_as(path := tmp_path / "stored.dcm")
        implicit = read_uncompressed(path, uid.ImplicitVRLittleEndian)
        dcmwrite(sent := tmp_path / "sent.dcm", implicit, enforce_file_format=True)
        before, after = dcmread(path), dcmread(sent)
        assert after.original_encoding == (True, True)
        if "PixelData" in before:
            assert np.array_equal(before.pixel_array, after.pixel_array)
            del before.PixelData, after.PixelData
        assert list(before) == list(after)


def test_the_validator_check_can_fail(normal, tmp_path):
    assert validator_errors(studies.changed([normal[1]["ed-01"]], ScanningSequence=None)[0], tmp_path)


def test_each_seg_equals_its_mask(normal):
    stored, objects = normal
    for phase, name in enumerate(("seg-ed", "seg-es")):
        labels, images = seg_labels(objects[name], objects.values())
        assert np.array_equal(labels, stored.views.geometry.on_scanner_grid(stored.views.labels[phase]))
        assert np.array_equal(
            [image.pixel_array for image in images], stored.views.geometry.on_scanner_grid(stored.views.images[phase])
        )


def test_highdicom_reads_each_measurement_by_its_code(normal):
    stored, objects = normal
    report = hd.sr.MeasurementReport.from_sequence([objects["sr"]])
    groups = {group.tracking_identifier: group for group in report.get_image_measurement_groups()}
    wanted = [
        key for key in stored.result.measurements if key.split("_")[1] in ("edv", "esv", "sv", "ef", "co", "peak")
    ]
    assert len(wanted) == 22
    for key in (*wanted, "lv_mass_g", "lv_mass_g_m2"):
        definition = CATALOGUE[key]
        group = groups["Left ventricle" if key.startswith("lv") else "Right ventricle"]
        (found,) = group.get_measurements(name=Code(definition.code.value, definition.code.scheme, ""))
        assert (found.value, found.unit.value) == (stored.result.measurements[key], definition.unit.ucum)
    thickness = groups["AHA segments"].get_measurements(name=Code("122445", "DCM", ""))
    assert [each.value for each in thickness] == [
        stored.result.measurements[f"segment_{n:02d}_ed_mm"] for n in range(1, 17)
    ]
    assert len(report.get_volumetric_roi_measurement_groups()) == 6


def test_the_segment_codes_are_the_standards():
    standard = {code.value: code.meaning for code in Collection("CID3717").concepts.values()}
    assert all(
        name in standard[code.value].lower() for code, name in zip(SEGMENT_CODES, (*SEGMENTS, "apex"), strict=True)
    )


def test_the_report_states_its_standing_and_conventions(normal):
    stored, objects = normal
    sr, said = objects["sr"], " ".join(texts(objects["sr"]))
    assert (sr.VerificationFlag, sr.PreliminaryFlag) == ("UNVERIFIED", "PRELIMINARY")
    for words in (
        NOTICE,
        "Papillary muscles",
        "Mosteller",
        "series 5",
        "UNVERIFIED by this site",
        "03 February 2020",
        "another model bundle",
    ):
        assert words in said
    assert number(sr, "D-8811-2") == pytest.approx(stored.result.measurements["lv_ef_pct"] - 20)
    shown = said + " ".join(pdf_pages(objects["report"]))
    assert not {"NOR", "DCM", "HCM", "MINF"} & set(shown.replace(".", " ").replace(",", " ").split())
    assert all(NOTICE in each.ImageComments for each in objects.values() if "PixelData" in each)


def test_review_and_version_show_everywhere(reviewed, normal):
    _, objects = reviewed
    assert all(
        each.SeriesDescription.startswith("NEEDS REVIEW") and " v2" in each.SeriesDescription
        for each in objects.values()
    )
    numbers = [item for item in content_items(objects["sr"]) if item.ValueType == "NUM"]
    assert numbers
    assert all(item.ContentSequence[0].ConceptCodeSequence[0].CodeMeaning == "NEEDS REVIEW" for item in numbers)
    pages = pdf_pages(objects["report"])
    assert len(pages) == 5
    assert all("NEEDS REVIEW" in page and "Version 2" in page and NOTICE in page for page in pages)
    assert "INCOMPLETE" in pages[0]
    earlier = {each.SeriesNumber for each in normal[1].values()}
    assert min(earlier) > 100_000
    assert min(each.SeriesNumber for each in objects.values()) > max(earlier)


def test_a_replacing_report_names_the_one_before_and_takes_either_title(reviewed):
    objects = reviewed[1]
    (series,) = objects["sr"].PredecessorDocumentsSequence[0].ReferencedSeriesSequence
    assert series.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == "2.25.8"
    assert [objects[name].ConceptNameCodeSequence[0].CodeValue for name in ("sr", "sr-126000")] == ["18748-4", "126000"]


def test_a_rejected_cine_gets_only_a_report_that_says_why(rejected):
    stored, objects = rejected
    assert list(objects) == ["sr"]
    assert stored.result.reasons[0] in texts(objects["sr"])
    assert not any(item.ValueType == "NUM" for item in content_items(objects["sr"]))


@pytest.mark.parametrize(
    ("character_set", "name"),
    [
        ("ISO_IR 100", "Müller^Zoë"),
        ("ISO_IR 144", "Иванов^Пётр"),
        ("ISO_IR 127", "قباني^لنزار"),
        ("ISO_IR 192", "Nguyễn^王=山田"),
        ("GB18030", "Wang^XiaoDong=王^小东"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎=やまだ^たろう"),
        (["", "ISO 2022 IR 149"], "Hong^Gildong=洪^吉洞=홍^길동"),
        ("ISO_IR 192", b"Misdeclar\xe9d^Latin"),
    ],
)
def test_a_name_in_any_script_survives_every_object(character_set, name, examined, tmp_path):
    images = studies.phantom(SpecificCharacterSet=character_set, PatientName=name, PatientID="id 7")
    written = dcmread(studies.save(images[:1], tmp_path)[0]).get_item("PatientName").value
    stored = examined(images)[1]
    objects = (
        everything(stored, Publication())
        if "IR 87" in str(character_set)
        else as_read(render_measurements(stored, Publication()))
    )
    assert {dataset.get_item("PatientName").value for dataset in objects.values()} == {written}
    assert {(d.PatientID, d.StudyInstanceUID) for d in objects.values()} == {("id 7", images[0].StudyInstanceUID)}
    if isinstance(name, str):
        assert {str(dataset.PatientName) for dataset in objects.values()} == {name}


@pytest.mark.parametrize(
    ("values", "age"),
    [
        ({"PatientBirthDate": "20080601", "StudyDate": "20260531"}, 17),
        ({"PatientBirthDate": "20080601", "StudyDate": "20260601"}, 18),
        ({"PatientBirthDate": "", "PatientAge": "006M"}, 0.5),
        ({"PatientBirthDate": "19000101", "PatientAge": "000Y"}, None),
    ],
)
def test_age_is_taken_on_the_study_date(values, age):
    assert Identity.of(studies.phantom(**values)[0]).age_years == age


def test_only_a_real_id_with_the_same_authority_matches():
    def key(sender="A", **values):
        return Identity.of(studies.changed(studies.phantom()[:1], **{"PatientID": "123"} | values)[0]).patient_key(
            sender
        )

    assert key() == key("B") is not None
    assert key(IssuerOfPatientID=None) != key("B", IssuerOfPatientID=None)
    assert key() not in (key(PatientBirthDate="19800101"), key(IssuerOfPatientID="X"), key(PatientID="124"))
    assert {key(PatientID=anonymous) for anonymous in ("", "ANONYMOUS", "Anon_12", "000000", "unknown")} == {None}
