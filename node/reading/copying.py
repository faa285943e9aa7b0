"""The report on the screen, for the clipboard."""

from sqlalchemy.orm import Session

from db import corrections
from db.models import ResultVersion
from db.terms import NotAllowed
from node.jobs.assignment import identity_of
from node.reading.proposal import Proposal
from pipeline.report.transcript import Transcript


def transcript_of(session: Session, result: ResultVersion, proposal: Proposal, conclusion: str | None) -> Transcript:
    """It carries a signature only while nothing differs from what was signed."""
    if proposal.problems or proposal.examined is None or proposal.report is None:
        raise NotAllowed(" ".join(problem.text for problem in proposal.problems))
    if not (result.current or result.latest):
        raise NotAllowed("A newer result has replaced this one. Open that one.")
    if by := corrections.marked_wrong_by(session, result.study_id, result.exam, proposal.examined.basis.contours):
        raise NotAllowed(f"{by} marked this result as wrong.")
    report, opened, identity = proposal.report, proposal.opened, identity_of(result)
    if signature := report.signature:
        conclusion = signature.conclusion if conclusion is None else conclusion
        if proposal.examined.report == opened.stored.report and conclusion.split() == signature.conclusion.split():
            report = opened.exam.report_type.model_validate(result.document)
        else:
            report = report.model_copy(update={"signature": None})
    # So that it is not pasted into another patient's report unnoticed.
    known_by = {"ID": identity.patient_id, "accession": identity.accession_number, "study of": identity.study_date}
    name = " ".join(identity.name.replace("^", " ").replace("=", " / ").split())
    patient = ", ".join([name or "No name", *(f"{label} {value}" for label, value in known_by.items() if value)])
    return opened.exam.transcript(report, conclusion or "").headed(patient)
