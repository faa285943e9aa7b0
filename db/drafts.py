"""What readers have drawn and written but not yet sent. Each has a draft of their own, so none can spoil another's."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import JSON, Dialect, ForeignKey, Select, TypeDecorator, UniqueConstraint, select
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from db.json_text import well_formed
from db.models import Base, Job, JobState, ResultVersion, now
from db.terms import NotAllowed

CHANGED_ELSEWHERE = "You have changed this draft in another window."
# The keys of a draft's changes that are about the report, and not about the images.
WORDS = ("left_out", "comments")


class PlainJson(TypeDecorator[Any]):
    """Earlier versions stored half surrogates, and Python's parser takes NaN. Neither can be sent back."""

    impl = JSON
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return json.loads(well_formed(json.dumps(value).encode()), parse_constant=lambda _: None)

    process_result_value = process_bind_param


class DraftRow(Base):
    __tablename__ = "drafts"
    __table_args__ = (UniqueConstraint("result_id", "author"), Base.__table_args__)

    result_id: Mapped[int] = mapped_column(ForeignKey("results.id", ondelete="CASCADE"))
    author: Mapped[str]
    at: Mapped[datetime]
    # As the page keeps it.
    content: Mapped[dict[str, Any]] = mapped_column(PlainJson)
    # How often it has been saved, and by which open page last.
    revision: Mapped[int]
    page: Mapped[str]
    # The job that it was sent as. The row stays, in case that job fails.
    job_id: Mapped[int | None] = mapped_column(ForeignKey("jobs.id", ondelete="SET NULL"), index=True)

    result: Mapped[ResultVersion] = relationship()
    job: Mapped[Job | None] = relationship()

    @property
    def is_unsent(self) -> bool:
        went_through = self.job is not None and self.job.state not in (JobState.FAILED, JobState.CANCELLED)
        return bool(self.content) and not went_through


def any_exists(session: Session) -> bool:
    return session.scalar(select(DraftRow.id).limit(1)) is not None


def find(session: Session, result_id: int, author: str) -> DraftRow | None:
    return session.scalar(select(DraftRow).where(DraftRow.result_id == result_id, DraftRow.author == author))


def save(session: Session, result_id: int, author: str, content: dict[str, Any], revision: int, page: str) -> int:
    """`revision` is the last that the page knows of. A page may always follow itself, since an answer can be lost."""
    draft = find(session, result_id, author) or DraftRow(result_id=result_id, author=author, revision=0, page=page)
    if draft.revision != revision and draft.page != page:
        raise NotAllowed(CHANGED_ELSEWHERE)
    draft.content, draft.revision, draft.page, draft.at, draft.job_id = content, draft.revision + 1, page, now(), None
    session.add(draft)
    return draft.revision


def mark_sent(
    session: Session, result_id: int, author: str, job_id: int, revision: int | None, changes: Mapping[str, Any]
) -> None:
    """A reader who signs without a change has no draft yet, and their page still follows the job by it."""
    unsaved = DraftRow(result_id=result_id, author=author, at=now(), content={}, revision=0, page="")
    draft = find(session, result_id, author) or unsaved
    if revision not in (None, draft.revision):
        raise NotAllowed(CHANGED_ELSEWHERE)
    if words := _only_words(changes):
        saved = draft.content.get("changes")
        draft.content = draft.content | {"changes": (saved if isinstance(saved, dict) else {}) | words}
    draft.job_id = job_id
    session.add(draft)


def words_in(content: Mapping[str, Any]) -> dict[str, Any]:
    """All but what was drawn or chosen on the images."""
    whole = {**content, "changes": _only_words(content.get("changes"))}
    return {key: value for key, value in whole.items() if value}


def _only_words(changes: object) -> dict[str, Any]:
    return {key: changes[key] for key in WORDS if key in changes} if isinstance(changes, Mapping) else {}


def carry_words(session: Session, previous: ResultVersion, result: ResultVersion) -> None:
    """What was sent without a signature took no words with it, so they stay their writer's draft."""
    for draft in session.scalars(select(DraftRow).where(DraftRow.result_id == previous.id)).all():
        if draft.job and not draft.job.signing_id and not draft.is_unsent and (words := words_in(draft.content)):
            session.add(
                DraftRow(result_id=result.id, author=draft.author, at=now(), content=words, revision=1, page="")
            )


def _earlier(result: ResultVersion, author: str) -> Select[DraftRow]:
    same = (ResultVersion.study_id == result.study_id) & (ResultVersion.exam == result.exam)
    own = select(DraftRow).join(ResultVersion).where(same, DraftRow.author == author)
    return own.where(ResultVersion.version < result.version).order_by(ResultVersion.version.desc())


def left_behind(session: Session, result: ResultVersion, author: str) -> DraftRow | None:
    """The reader's last draft of an earlier version that they have neither sent nor answered."""
    return next((draft for draft in session.scalars(_earlier(result, author)).all() if draft.is_unsent), None)


def answer(session: Session, result: ResultVersion, author: str, version: int) -> None:
    if draft := session.scalar(_earlier(result, author).where(ResultVersion.version == version)):
        draft.content = {}


def authors(session: Session, result_ids: list[int]) -> dict[int, list[str]]:
    """By result, whoever has an unsent draft of it."""
    found: dict[int, list[str]] = {result_id: [] for result_id in result_ids}
    for draft in session.scalars(select(DraftRow).where(DraftRow.result_id.in_(result_ids)).order_by(DraftRow.author)):
        if draft.is_unsent:
            found[draft.result_id].append(draft.author)
    return found
