"""What the dashboard's CSV, the agreement and the count of cases make of a signed report."""

import csv
from types import SimpleNamespace

import pytest

from db import overview, signed_cases
from node.web.export import measurements_csv
from pipeline.about import VERSION
from tests.node.test_further_parts import FollowedHalo, ring
from tests.support.reading_node import ReadingNode, tiny_exam
from tests.support.studies import flat

pytestmark = pytest.mark.slow


def test_each_signed_value_has_its_automatic_one_and_only_the_stack_counts_for_learning(tmp_path):
    node = ReadingNode(tmp_path / "data", FollowedHalo)
    first, second = (node.take(flat(tiny_exam(PatientID=name))) for name in "AB")
    node.sign(first, es_phase=3, left_out=["rv"])
    node.sign(second, annotations=[ring(node, second, 10)])
    node.sign(node.take(tiny_exam(PatientID="C")[1]))
    node.take(flat(tiny_exam(PatientID="D")))

    user = SimpleNamespace(node=node, record=lambda *_, **__: None)
    rows = {row["patient_id"]: row for row in csv.DictReader(measurements_csv(user, overview.Search()))}
    automatic = {key: str(value) for key, value in first.result.document["measurements"].items()}
    assert rows["A"]["lv_ef_pct"] != rows["A"]["lv_ef_pct_automatic"] == automatic["lv_ef_pct"]
    assert (rows["A"]["rv_ef_pct"], rows["A"]["rv_ef_pct_automatic"]) == ("", "")
    assert rows["B"]["halo_cm2"] != rows["B"]["halo_cm2_automatic"] == automatic["halo_cm2"]
    assert rows["D"]["lv_ef_pct"] == rows["D"]["lv_ef_pct_automatic"] == automatic["lv_ef_pct"]
    assert {row["software_version"] for row in rows.values()} == {VERSION}

    assert [(row["signed"], row["unchanged_pct"]) for row in node.agreement()] == [(2, 50)]
    with node.database.read() as session:
        assert [len(signed_cases.kept(session, exam)) for exam in ("cine", None)] == [2, 3]
        assert signed_cases.count_patients(session, "cine", None) == 2
