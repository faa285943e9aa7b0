import io
import struct
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import Dataset, uid
from pydicom.filereader import read_dataset
from pynetdicom.dsutils import encode

from dicom_io.study import elements, files, incoming
from dicom_io.study.files import TooLarge, Unreadable
from tests.support import studies

EXPLICIT = uid.ExplicitVRLittleEndian


def inspect_image(content, syntax):
    return incoming.inspect_image(io.BytesIO(content), syntax)


def encoded(**values):
    return encode(studies.changed(studies.phantom()[:1], **values)[0], False, True)


WHOLE = encoded()


def test_a_whole_image_gives_its_identifiers():
    assert inspect_image(WHOLE, EXPLICIT).PatientName == "SYNTHETIC^PHANTOM"


@given(st.integers(0, len(WHOLE) - 1) | st.integers(0, 900))
def test_an_object_cut_anywhere_is_refused(length):
    with pytest.raises(Unreadable):
        inspect_image(WHOLE[:length], EXPLICIT)


@settings(max_examples=300)
@given(st.integers(0, 900), st.binary(min_size=1, max_size=8))
def test_damage_to_the_header_gives_a_refusal_or_a_header_and_never_a_crash(place, junk):
    try:
        header = inspect_image(WHOLE[:place] + junk + WHOLE[place + len(junk) :], EXPLICIT)
    except Unreadable:
        return
    assert header.StudyInstanceUID


@pytest.mark.parametrize(
    "values", [{"Rows": 5000}, {"NumberOfFrames": 10_001}, {"Rows": 4000, "Columns": 4000, "NumberOfFrames": 100}]
)
def test_sizes_past_the_limits_are_refused_from_the_header(values):
    with pytest.raises(TooLarge, match="limit"):
        inspect_image(encoded(**values), EXPLICIT)


def test_a_deflated_object_stops_inflating_at_the_limit(monkeypatch):
    monkeypatch.setattr(files, "MAX_DECODED_BYTES", 1 << 20)
    assert inspect_image(zlib.compress(WHOLE, wbits=-15), uid.DeflatedExplicitVRLittleEndian).Rows == 144
    with pytest.raises(TooLarge, match="inflate"):
        inspect_image(zlib.compress(WHOLE + bytes(1 << 25), wbits=-15), uid.DeflatedExplicitVRLittleEndian)


def nested(undefined):
    """An image with another patient's name, and an icon's pixels, deep inside it."""
    inner, outer = Dataset(), Dataset()
    inner.PatientName, inner.Rows = "INNER", 5000
    inner.add_new("PixelData", "OW", bytes(6))
    outer.IconImageSequence = [inner, Dataset()]
    (image,) = studies.changed(studies.phantom()[:1], RequestAttributesSequence=[outer])
    inner.is_undefined_length_sequence_item = outer.is_undefined_length_sequence_item = undefined
    image["RequestAttributesSequence"].is_undefined_length = outer["IconImageSequence"].is_undefined_length = undefined
    return image


@pytest.mark.parametrize("block_bytes", [7, 1 << 18])
@pytest.mark.parametrize("undefined", [False, True])
@pytest.mark.parametrize("syntax", [EXPLICIT, uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian], ids=str)
def test_only_the_top_level_is_read_however_sequences_are_written(syntax, undefined, block_bytes, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", block_bytes)
    header = inspect_image(encode(nested(undefined), syntax.is_implicit_VR, syntax.is_little_endian), syntax)
    assert (header.PatientName, header.Rows) == ("SYNTHETIC^PHANTOM", 144)


def test_a_sequence_of_unknown_vr_is_implicit_inside():
    # The second length reads as the VR "OB".
    inside = struct.pack("<HHL", 9, 1, 0) + struct.pack("<HH2s2x", 9, 2, b"OB") + b"\xff" * 0x424F
    sequence = struct.pack("<HH2s2xLHHL", 7, 0x1000, b"UN", 0xFFFFFFFF, 0xFFFE, 0xE000, 0xFFFFFFFF) + inside
    sequence += struct.pack("<HHLHHL", 0xFFFE, 0xE00D, 0, 0xFFFE, 0xE0DD, 0)
    assert inspect_image(sequence + WHOLE, EXPLICIT).Rows == 144


PLAIN_VRS, UNDEFINED = ("LO", "SH", "UT", "OB", "UN"), 0xFFFFFFFF
# Most of these lengths begin with a capital letter, and the last with two.
LENGTHS = st.sampled_from([0, 2, 66, 70, 88, 90, 0x146, 0x6146, 0x4146])
# An element is its VR and its length, or a sequence: its VR, whether its length is undefined, and its items.
ELEMENTS = st.recursive(
    st.tuples(st.sampled_from(PLAIN_VRS), LENGTHS),
    lambda inner: st.tuples(
        st.sampled_from(["SQ", "UN"]),
        st.booleans(),
        st.lists(st.tuples(st.booleans(), st.lists(inner, max_size=3)), max_size=3),
    ),
    max_leaves=8,
)


def written(drawn, implicit, first=0x1000):
    content = b""
    for number, (vr, *rest) in enumerate(drawn, start=first):
        if len(rest) == 1:
            # pydicom takes any two capitals at the start of an item for a VR.
            length = 70 if number == 0x1000 and rest[0] == 0x4146 else rest[0]
            value = b"X" * length
        else:
            value = b"".join(item(written(inner, implicit or vr == "UN"), open_ended) for open_ended, inner in rest[1])
            value, length = (value + marker(0xE0DD, 0), UNDEFINED) if rest[0] else (value, len(value))
        size = (
            struct.pack("<H" if vr in ("LO", "SH") else "<2xL", length) if not implicit else struct.pack("<L", length)
        )
        content += struct.pack("<HH", 0x11, number) + (b"" if implicit else vr.encode()) + size + value
    return content


def marker(element, length):
    return struct.pack("<HHL", 0xFFFE, element, length)


def item(content, open_ended):
    return (
        marker(0xE000, UNDEFINED) + content + marker(0xE00D, 0)
        if open_ended
        else marker(0xE000, len(content)) + content
    )


@settings(max_examples=200)
@given(st.lists(ELEMENTS, max_size=4), st.booleans(), st.booleans())
def test_generated_data_sets_are_parsed_as_pydicom_parses_them(drawn, implicit, mislabelled):
    ends = [Dataset(), Dataset()]
    ends[0].Modality, ends[1].SeriesInstanceUID, ends[1].Rows = "MR", "1.2.3", 7
    content = encode(ends[0], implicit, True) + written(drawn, implicit) + encode(ends[1], implicit, True)
    syntax = uid.ImplicitVRLittleEndian if implicit != mislabelled else EXPLICIT
    theirs = read_dataset(io.BytesIO(content), syntax.is_implicit_VR, True)
    wanted = {*ends[0].keys(), *ends[1].keys()}
    ours = Dataset(elements.read_elements(iter([content]), syntax, wanted))
    assert (
        [ours[tag].value for tag in sorted(wanted)]
        == [theirs[tag].value for tag in sorted(wanted)]
        == ["MR", "1.2.3", 7]
    )


def test_a_name_is_read_in_its_character_set():
    assert (
        inspect_image(encoded(SpecificCharacterSet="GB18030", PatientName="王^小东"), EXPLICIT).PatientName == "王^小东"
    )


def test_compressed_pixels_need_their_end_and_nothing_more(monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 5)
    start = encoded(PixelData=None) + struct.pack("<HH2s2xL", 0x7FE0, 0x10, b"OB", 0xFFFFFFFF) + b"damaged fragments"
    assert inspect_image(start + elements.END_OF_FRAGMENTS, uid.JPEGLossless).Rows == 144
    with pytest.raises(Unreadable, match="cut short"):
        inspect_image(start + elements.END_OF_FRAGMENTS[:-1], uid.JPEGLossless)


def test_padding_is_passed_over_and_endless_elements_are_refused(monkeypatch):
    monkeypatch.setattr(elements, "MAX_ELEMENTS", 1000)
    assert inspect_image(WHOLE + bytes(80_000), EXPLICIT).Rows == 144
    with pytest.raises(TooLarge, match="elements"):
        inspect_image(struct.pack("<HH2sH", 7, 1, b"LO", 0) * 1000 + WHOLE, EXPLICIT)
