"""What a reader leaves out of a report and adds to it. It changes no contour, so any result can take it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from db.drafts import WORDS
from db.models import ResultVersion
from node.exams.correction import joined
from node.exams.editor import Draft, Remark
from node.exams.exam import Exam
from pipeline.report.model import TITLES, Finding, Quoted, Report


@dataclass(frozen=True)
class Abridgement:
    left_out: frozenset[str] = frozenset()
    # By section.
    comments: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def standing(cls, exam: Exam, signed: ResultVersion | None, result: ResultVersion) -> "Abridgement":
        """`signed` is the last version that was signed."""
        at_first = frozenset(exam.report_type.left_out_at_first)
        if signed is None or (report := exam.report_type.model_validate(signed.document)).left_out is None:
            return cls(at_first)
        # On other images, a key that counts runs or candidates may name another one.
        is_same = signed.digest == result.digest
        lasting = {*report.lasting_keys(), *exam.parts}
        return cls(frozenset(key for key in report.left_out or () if is_same or key in lasting), report.comments)

    def after(self, draft: Draft) -> "Abridgement":
        """A comment stands until it is given as empty."""
        comments = {key: text for key, text in {**self.comments, **draft.comments}.items() if text.strip()}
        return Abridgement(self.left_out if draft.left_out is None else frozenset(draft.left_out), comments)

    def of(self, whole: Report) -> Report:
        titles = {section.key: section for section in whole.sections}
        return whole.leaving_out(self.left_out).with_comments(self.comments, titles)

    def problems(self, whole: Report, standing: "Abridgement") -> list[Remark]:
        """A misspelt key would sign the very thing that it was meant to leave out."""
        sections = {*TITLES, *(section.key for section in whole.sections), *standing.comments}
        findings = {each.key for section in whole.sections for each in section.findings}
        known = {*sections, *findings, *whole.lasting_keys(), *standing.left_out}
        faults = {
            "left out: This report has no section or finding": self.left_out - known,
            "comments: This report has no section": self.comments.keys() - sections,
        }
        return [Remark(f"{fault} {joined(sorted(keys))}.", field="report") for fault, keys in faults.items() if keys]


class OfferedFinding(Finding):
    left_out: bool


class OfferedSection(BaseModel):
    key: str
    part: str
    title: str
    numbers: list[Quoted]
    findings: list[OfferedFinding]
    comment: str
    # By the reader, or with something else that they left out.
    left_out: bool


def offered(whole: Report, abridged: Report, chosen: Abridgement) -> list[OfferedSection]:
    """Every section and finding. What stays has the words that will be signed, which may follow from what does not."""
    kept = {each.key: each.text for section in abridged.sections for each in section.findings}
    with_numbers = {section.key for section in abridged.sections if section.numbers}
    listed = []
    for section in whole.with_comments(chosen.comments, {}).sections:
        findings = [
            OfferedFinding(key=each.key, text=kept.get(each.key, each.text), left_out=each.key not in kept)
            for each in section.findings
        ]
        is_said = section.key in with_numbers or any(each.key in kept for each in section.findings)
        is_out = section.key in chosen.left_out or bool((findings or section.numbers) and not is_said)
        listed.append(OfferedSection(**dict(section) | {"findings": findings, "left_out": is_out}))
    return listed


def others_in(changes: Mapping[str, Any]) -> dict[str, Any]:
    """Those that do more than abridge the report."""
    return {key: value for key, value in changes.items() if key not in WORDS}
