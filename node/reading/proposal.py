"""What a draft comes to. The reader is shown this report, and a signature stores this very report."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from db.terms import NotAllowed
from node.exams.abilities import Chooses, Editable
from node.exams.correction import Correction, InvalidChange
from node.exams.editor import Draft, Editor, Remark
from node.exams.exam import Examined
from node.exams.part import Examination, digest_of
from node.reading.abridging import Abridgement
from node.reading.opened import Opened, check_known
from node.storage import copy_result, sync_folder
from pipeline.errors import Rejection
from pipeline.report.model import Report, Status
from pipeline.report.unabridged import keep_unabridged


@dataclass(frozen=True)
class Proposal:
    opened: Opened
    # None if the contours cannot be right, so that there are no numbers.
    examined: Examined | None
    corrections: Sequence[Correction] = ()
    # Why it cannot be sent.
    problems: Sequence[Remark] = ()
    editors: Sequence[Editor] = ()
    # What was measured, unless the report is the stored one.
    examination: Examination | None = None
    # The networks would not draw what was chosen, so the editors have the stored contours.
    is_uncontoured: bool = False
    abridgement: Abridgement = field(default_factory=Abridgement)

    @cached_property
    def report(self) -> Report | None:
        """What a signature stores. `examined` has all that was found, which is what goes without one."""
        if self.examined is None:
            return None
        is_as_signed, whole = self.abridgement == self.opened.abridgement, self.examined.report
        return self.abridgement.of(whole if is_as_signed else whole.model_copy(update={"signature": None}))

    @property
    def undecided(self) -> list[str]:
        """What the report lacks only because nobody has accepted or rejected it."""
        return self.examined.report.undecided(self.abridgement.left_out) if self.examined else []

    def contradictions(self, impression: str) -> list[str]:
        """A number that was left out can still be misquoted."""
        typed = "\n".join([impression, *self.abridgement.comments.values()])
        if self.examined is None or self.report is None or not typed:
            return []
        exam, whole = self.opened.exam, self.examined.report
        known = whole.model_copy(update={"measurements": whole.measurements | self.report.measurements})
        return list(dict.fromkeys(exam.presentation.contradictions(typed, known, exam.catalogue)))

    @property
    def digest(self) -> str:
        """Of everything that is shown, so that nothing else can be sent in its name."""
        if self.examined is None or self.report is None:
            return ""
        stands_on = self.opened.folder.name, self.examined.basis, *self.opened.request.corrections, *self.corrections
        return digest_of([*stands_on, self.examined.report.model_dump_json(), self.report.model_dump_json()])

    def store(self, folder: Path) -> None:
        """All that the report is rendered from."""
        if self.examination and self.examined:
            self.opened.exam.store(self.examination, self.examined.report, folder)
        else:
            copy_result(self.opened.folder, folder)
        if self.examined:
            keep_unabridged(self.examined.report, folder)
        sync_folder(folder)


def propose(opened: Opened, changes: Mapping[str, Any]) -> Proposal:
    """Raises InvalidChange for a malformed draft."""
    with proposing(opened, changes) as proposal:
        return proposal


@contextmanager
def proposing(opened: Opened, changes: Mapping[str, Any]) -> Iterator[Proposal]:
    """The turn lasts until the block ends, since describing a proposal can take longer than measuring it."""
    draft = Draft.read(changes)
    measure = _drawn_for(opened, draft)
    with opened.turn():
        yield _abridged(measure(), draft)


def get_ready(opened: Opened) -> None:
    """Loads the drawings, and has each part work out what it keeps between previews. It needs no worker."""
    examination = opened.as_it_is()
    with opened.turn():
        for editor in _editors(opened, examination, Draft()):
            editor.overlays(None)


def propose_unmeasured(opened: Opened, changes: Mapping[str, Any]) -> Proposal:
    """For changes that only abridge the report."""
    return _abridged(_as_it_stands(opened), Draft.read(changes))


def _abridged(proposal: Proposal, draft: Draft) -> Proposal:
    standing = proposal.opened.abridgement
    abridgement = standing.after(draft)
    unknown = abridgement.problems(proposal.examined.report, standing) if proposal.examined else []
    return replace(proposal, abridgement=abridgement, problems=[*proposal.problems, *unknown])


def _drawn_for(opened: Opened, draft: Draft) -> Callable[[], Proposal]:
    """Waits for whatever a worker must draw, and gives the work that is left."""
    exam = opened.exam
    further = [name for name in exam.having(Editable) if name not in exam.having(Chooses)]
    check_known(exam, draft.choices, opened.as_it_is().drawings.keys() & further)
    try:
        examination, corrections = opened.choosing(draft.choices)
    except (InvalidChange, NotAllowed, Rejection) as refusal:
        return partial(_uncontoured, opened, Remark(str(refusal), field="phases"))
    return partial(_edited, opened, examination, corrections, draft)


def _uncontoured(opened: Opened, problem: Remark) -> Proposal:
    editors = _editors(opened, opened.as_it_is(), Draft())
    return Proposal(opened, None, problems=[problem], editors=editors, is_uncontoured=True)


def _edited(opened: Opened, examination: Examination, corrections: Sequence[Correction], draft: Draft) -> Proposal:
    exam, editors = opened.exam, _editors(opened, examination, draft)
    drawn = [each for editor in editors for each in editor.corrections]
    problems = [each for editor in editors for each in editor.problems]
    editable = exam.having(Editable)
    canvases = {(name, digest) for name in editable for digest in ("", *_digests(editable[name], name, examination))}
    canvases |= {(each.part, digest) for editor in editors if (each := editor.caliper()) for digest in each.digests}
    if any(each.canvas not in canvases for each in draft.annotations):
        problems.append(
            Remark("A part of this draft is drawn on images that this result does not have. Reset all drops it.")
        )
    proposal = Proposal(opened, None, _joined(corrections, drawn), problems, editors)
    if not all(problem.field for problem in problems):
        return proposal
    if not (proposal.corrections or any(each.pending for each in opened.request.corrections)):
        return replace(proposal, examined=_as_it_stands(opened).examined)
    examination = examination.after(drawn)
    examined = exam.report_on(examination)
    if examined.report.status is Status.REJECTED:
        return replace(proposal, problems=[*problems, Remark(examined.report.reasons[0])])
    if misplaced := [each for editor in editors for each in editor.problems_in(examined.report)]:
        return replace(proposal, problems=[*problems, *misplaced])
    examined = replace(examined, report=exam.compare(examined.report, opened.earlier))
    return replace(proposal, examined=examined, examination=examination)


def _as_it_stands(opened: Opened) -> Proposal:
    """With no correction to apply. It needs none of the result's drawings."""
    stored = opened.stored
    report = opened.exam.compare(stored.report, opened.earlier) if opened.is_stale else stored.report
    return Proposal(opened, replace(stored, report=report))


def _joined(chosen: Sequence[Correction], drawn: Sequence[Correction]) -> list[Correction]:
    """What is chosen for a part goes with what is drawn on it, so that the two stand or lapse together."""
    by_part, joined = {each.part: each for each in chosen}, []
    for each in drawn:
        if first := by_part.pop(each.part, None):
            each = replace(each, changes=first.changes | each.changes, annotations=first.annotations + each.annotations)
        joined.append(each)
    return [*by_part.values(), *joined]


def _editors(opened: Opened, examination: Examination, draft: Draft) -> list[Editor]:
    editable = opened.exam.having(Editable)
    return [
        part.editor(examination, draft, opened.reader)
        for name, part in editable.items()
        if name in examination.drawings
    ]


def _digests(part: Editable, name: str, examination: Examination) -> list[str]:
    return list(part.series(examination.drawings[name])) if name in examination.drawings else []
