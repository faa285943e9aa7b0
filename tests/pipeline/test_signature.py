from datetime import UTC, datetime

from pipeline.cine.result import INCOMPLETE_CAUTION, REVIEW_CAUTION, CineReport
from pipeline.report.model import Signature, Status

SIGNATURE = Signature(reader="ann", at=datetime(2026, 3, 4, tzinfo=UTC), conclusion="Normal.")
MEASURED = {"measurements": {"lv_ef_pct": 60.0}, "status": Status.REVIEW}


def test_signing_clears_what_the_reader_was_asked_to_look_at_and_keeps_a_record():
    result = CineReport(**MEASURED, reasons=["Look."], volumes_complete=True, narrative=f"{REVIEW_CAUTION} Findings.")
    signed = result.signed(SIGNATURE)
    assert (signed.status, signed.verdict, signed.reasons, signed.cleared_reasons) == ("ok", "SIGNED", [], ["Look."])
    assert signed.narrative == "Findings."
    assert signed.signed(SIGNATURE) == signed


def test_signing_never_clears_incomplete():
    result = CineReport(**MEASURED, reasons=["Cut.", "Look."], lasting_reasons=["Cut."], narrative=INCOMPLETE_CAUTION)
    signed = result.signed(SIGNATURE)
    assert (signed.status, signed.verdict, signed.reasons) == ("review", "SIGNED, INCOMPLETE", ["Cut."])
    assert "incomplete" in signed.narrative
    assert "review" not in signed.narrative
    assert signed.signed(SIGNATURE) == signed


def test_a_signature_makes_neither_a_refusal_nor_a_wrong_result_right():
    refused = CineReport.rejected("No stack.")
    assert refused.signed(SIGNATURE).model_copy(update={"signature": None}) == refused
    wrong = CineReport(**MEASURED, reasons=["Look."], volumes_complete=True).marked_wrong("bo").signed(SIGNATURE)
    assert (wrong.verdict, wrong.verified_by, len(wrong.reasons)) == ("MARKED AS WRONG", None, 2)
