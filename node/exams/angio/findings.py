"""What the runs come to, with what readers have accepted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic_core import to_json

from dicom_io.write.angio.stored import StoredAngio
from node.exams.angio.acceptance import ACCEPTED, SEEN, accepted_in, standing_of, with_accepted
from node.exams.angio.kept import DrawnRuns, NoRuns
from node.exams.correction import Correction
from node.exams.part import Findings, digest_of
from pipeline.angio.result import AngioReport, Candidate
from pipeline.report.model import Status


@dataclass(frozen=True, kw_only=True)
class RunFindings(Findings):
    drawing: DrawnRuns | NoRuns
    report: AngioReport


def findings_of(drawing: DrawnRuns | NoRuns, corrections: Sequence[Correction]) -> RunFindings:
    if isinstance(drawing, NoRuns):
        return RunFindings(drawing=drawing, report=AngioReport.rejected(drawing.reason))
    found = drawing.found.result
    accepted = accepted_in(found, corrections)
    findings = RunFindings(drawing=drawing, report=with_accepted(found, accepted), **vars(_standing_on(drawing)))
    if not corrections or found.status is Status.REJECTED:
        return findings
    standing = standing_of(corrections)
    author, lapses = standing.made_by[SEEN].author, []
    if len(accepted) < len(standing.choices[SEEN]):
        lapses.append(f"A candidate that {author} accepted has changed or gone, so that acceptance has lapsed.")
    return replace(
        findings,
        applied=tuple(each.id for each in corrections),
        changes={ACCEPTED: accepted} if accepted else {},
        credits=((author, "judged the candidates"),),
        lapses=tuple(lapses),
    )


def standing_on(stored: StoredAngio) -> Findings:
    return _standing_on(DrawnRuns(stored, {}))


def _standing_on(drawing: DrawnRuns) -> Findings:
    stored, digest = drawing.found, digest_of(drawing.frame_digests)
    runs = [(run.name, run.frames, run.primary_angle_deg, run.secondary_angle_deg) for run in stored.result.runs]
    figures = [
        (_figures(run.candidates), _figures(run.other_marks)) for run in stored.result.runs if run.measured_frames
    ]
    contours = digest_of([digest, *(key.polygons for key in stored.source.key_frames), *map(to_json, figures)])
    calibrations = [run.calibration.model_dump_json() for run in stored.result.runs if run.calibration]
    identity = stored.source.identity
    facts = identity.as_filed, *runs, *calibrations
    return Findings(series=(digest,), contours=(contours,), facts=facts, identity=identity)


def _figures(marks: Sequence[Candidate]) -> list[dict[str, object]]:
    """Without what a reader has made of them."""
    return [each.model_dump(exclude={"accepted", "number"}) for each in marks]
