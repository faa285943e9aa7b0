"""The catalogue's codes, against the standard's context groups."""

from pydicom.sr.codedict import Collection

from pipeline.cine.measurement.catalogue import CATALOGUE, GLS_BY_VIEW


def test_no_loinc_code_comes_from_the_echo_templates():
    echo = {code.value for cid in (12200, 12300) for code in Collection(f"CID{cid}").concepts.values()}
    ours = {each.code.value: key for key, each in CATALOGUE.items() if each.code.scheme == "LN"}
    # DICOM's templates for CT and MR use these two as well.
    assert {ours[code] for code in echo & {*ours}} == {"lv_mass_g", "heart_rate_bpm"}


def test_strain_from_ed_to_es_is_not_coded_as_a_peak():
    assert {CATALOGUE[key].code.value for key in ("lv_gls_pct", *GLS_BY_VIEW.values())} == {"130670"}
