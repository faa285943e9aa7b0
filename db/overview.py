"""Read-only views of the queue, for the dashboard, the API, the metrics and `cinenode jobs`."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from statistics import median
from typing import Any

from sqlalchemy import ColumnElement, Select, exists, func, or_, select, true
from sqlalchemy.orm import Session, aliased

from db import search_text, stoppages
from db.models import UNFINISHED, UNSETTLED, Artifact, Delivery, DeliveryState, Job, JobState, ResultVersion, Study, now

ATTENTION, REVIEW = "attention", "review"
RECENT, BASELINE = timedelta(days=7), timedelta(days=90)
# The worst state comes first.
DELIVERY_ORDER = ("failed", "retrying", "held", "pending", "uncommitted", "cancelled", "sent")


@dataclass(frozen=True)
class Search:
    text: str = ""
    first_day: date | None = None
    last_day: date | None = None
    # A job state, a QC verdict, "wrong" or "attention".
    show: str = ""
    # Paging by id stays quick however deep it goes, and does not shift as new jobs come.
    before: int | None = None
    limit: int = 50
    # One row for each exam of a study, and not one for each job.
    folded: bool = False

    def narrow(self, query: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
        """By the study alone. `query` must join Study."""
        for term, days in search_text.terms(self.text):
            query = query.where(_matches(term, days))
        if self.first_day:
            query = query.where(Study.study_date >= self.first_day)
        if self.last_day:
            query = query.where(Study.study_date <= self.last_day)
        return query

    @property
    def is_folded(self) -> bool:
        """A verdict is on the study as it stands, so it never finds a version that has been replaced."""
        return self.folded or self.show not in ("", ATTENTION, *JobState)

    def rows(self, *columns: Any) -> Select[*tuple[Any, ...]]:
        """Of Job, Study and ResultVersion. A folded row has the last job that matches, and the result that stands."""
        query = self.narrow(select(*columns).select_from(Job).join(Study, Job.study)).where(self._takes(Job))
        if not self.is_folded:
            return query.outerjoin(ResultVersion, Job.result)
        later = aliased(Job)
        query = query.where(~exists().where(_of_one_exam(later, Job), later.id > Job.id, self._takes(later)))
        query = query.outerjoin(ResultVersion, _of_one_exam(ResultVersion, Job) & ResultVersion.current)
        if self.show in ("", ATTENTION, *JobState):
            return query
        has_verdict = ResultVersion.verdict == self.show
        return query.where(has_verdict | _open_amendment().exists() if self.show == REVIEW else has_verdict)

    def _takes(self, job: type[Job]) -> ColumnElement[bool]:
        if self.show == ATTENTION:
            stuck = select(Artifact.result_id).join(Delivery).where(stoppages.is_stopped())
            wanting = job.result_id.in_(stuck) | job.result_id.in_(outdated_results()) | job.id.in_(forgotten())
            return job.id.in_(unresolved_failures()) | wanting
        if self.show == JobState.FAILED and self.folded:
            return job.id.in_(unresolved_failures())
        return job.state == JobState(self.show) if self.show in set(JobState) else true()


def _of_one_exam(one: type[Job | ResultVersion], other: type[Job]) -> ColumnElement[bool]:
    return (one.study_id == other.study_id) & (one.exam == other.exam)


def _open_amendment() -> Select[int]:
    """The version of a draft amendment to the job's exam, if one waits for a reader."""
    draft = aliased(ResultVersion)
    waits = draft.latest & draft.amends.is_not(None) & ~draft.current & ~draft.dismissed
    return select(draft.version).where(_of_one_exam(draft, Job), waits).correlate(Job)


def _matches(term: str, days: set[date]) -> ColumnElement[bool]:
    """What looks like a date may also be an ID or an accession number."""
    spelt = (Study.search_text.contains(each, autoescape=True) for each in search_text.spellings(term) if each)
    return or_(*spelt, Study.uid == term, *(Study.study_date == day for day in days))


def unresolved_failures() -> Select[int]:
    failed, later = Job.__table__.alias(), Job.__table__.alias()
    overtaken = exists().where(
        later.c.study_id == failed.c.study_id,
        later.c.pipeline == failed.c.pipeline,
        later.c.id > failed.c.id,
        # A signature does not make up for an analysis that failed.
        later.c.signing_id.is_(None) | failed.c.signing_id.is_not(None),
    )
    return select(failed.c.id).where(failed.c.state == JobState.FAILED, ~overtaken)


def forgotten() -> Select[int]:
    """The last job of each study that had a result which a restored database does not know."""
    job, study = aliased(Job), aliased(Study)
    return select(func.max(job.id)).join(study, job.study).where(study.result_forgotten).group_by(job.study_id)


def outdated_results() -> Select[int]:
    """Those that show the change from an earlier result that does not hold any more."""
    result = aliased(ResultVersion)
    # So written, SQLite uses the index of `outdated`, which is seldom set, and not that of `marked_wrong_by`.
    unmarked = func.coalesce(result.marked_wrong_by, "") == ""
    return select(result.id).where(result.outdated > "", result.current, unmarked)


def list_jobs(session: Session, search: Search) -> list[dict[str, Any]]:
    columns = (
        *(Job.id, Job.state, Job.reason, Job.created_at, Job.finished_at, Job.backfill, Job.study_id, Job.exam),
        ResultVersion.id.label("result_id"),
        _open_amendment().scalar_subquery().label("amendment"),
        *(Study.patient_name, Study.patient_id, Study.accession_number, Study.study_date, Study.images),
        *(
            ResultVersion.verdict.label("verdict"),
            ResultVersion.version,
            ResultVersion.marked_wrong_by,
            ResultVersion.signed_by,
            ResultVersion.outdated,
            ResultVersion.amends,
        ),
    )
    query = search.rows(*columns)
    if search.before:
        query = query.where(Job.id < search.before)
    rows = [dict(row) for row in session.execute(query.order_by(Job.id.desc()).limit(search.limit)).mappings()]
    deliveries = delivery_summaries(session, {row["result_id"] for row in rows} - {None})
    versions = _versions(session, {row["study_id"] for row in rows}) if search.is_folded else None
    for row in rows:
        row["delivery"], exam = deliveries.get(row.pop("result_id")), (row.pop("study_id"), row.pop("exam"))
        if versions is not None:
            row["versions"] = versions[exam]
    return rows


def _versions(session: Session, study_ids: Collection[int]) -> dict[tuple[int, str], list[dict[str, Any]]]:
    """By study and exam, newest first, each with the job that made it."""
    maker = select(func.min(Job.id)).where(Job.result_id == ResultVersion.id).scalar_subquery().label("job")
    own = ResultVersion.version, ResultVersion.current, ResultVersion.latest, ResultVersion.amends
    query = select(ResultVersion.study_id, ResultVersion.exam, *own, ResultVersion.signed_by, maker)
    query = query.add_columns(ResultVersion.verdict.label("verdict")).where(ResultVersion.study_id.in_(study_ids))
    versions = defaultdict(list)
    for row in map(dict, session.execute(query.order_by(ResultVersion.version.desc())).mappings()):
        versions[row.pop("study_id"), row.pop("exam")].append(row)
    return versions


def delivery_state(state: DeliveryState, tried: bool) -> str:
    return "retrying" if state is DeliveryState.PENDING and tried else state.value


def delivery_summaries(session: Session, result_ids: Collection[int]) -> dict[int, dict[str, Any]]:
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    states = (
        select(Artifact.result_id, Delivery.state, Delivery.attempts, stoppages.waits_for_resume())
        .join(Delivery)
        .where(Artifact.result_id.in_(result_ids))
    )
    paused = set()
    for result_id, state, attempts, is_paused in session.execute(states):
        counts[result_id][delivery_state(state, attempts > 0)] += 1
        if is_paused:
            paused.add(result_id)
    return {
        result_id: {
            "state": min(count, key=DELIVERY_ORDER.index),
            "sent": count["sent"] + count["uncommitted"],
            "total": count.total(),
            "paused": result_id in paused,
        }
        for result_id, count in counts.items()
    }


def job_counts(session: Session) -> dict[str, int]:
    counted = dict(session.execute(select(Job.state, func.count()).group_by(Job.state)).all())
    unresolved = session.scalar(select(func.count()).select_from(unresolved_failures().subquery()))
    return {state.value: counted.get(state, 0) for state in JobState} | {JobState.FAILED.value: unresolved or 0}


def oldest_unfinished(session: Session) -> datetime | None:
    return session.scalar(select(func.min(Job.created_at)).where(Job.state.in_(UNFINISHED)))


def outbox_by_destination(session: Session) -> dict[str, dict[DeliveryState, tuple[int, datetime]]]:
    """For each unsettled state: how many objects, and since when the oldest has waited."""
    groups = select(Delivery.destination, Delivery.state, func.count(), func.min(Delivery.queued_at))
    outbox: dict[str, dict[DeliveryState, tuple[int, datetime]]] = defaultdict(dict)
    for destination, state, count, oldest in session.execute(
        groups.where(Delivery.state.in_(UNSETTLED)).group_by(Delivery.destination, Delivery.state)
    ):
        outbox[destination][state] = count, oldest
    return outbox


def retrying(session: Session) -> int:
    return (
        session.scalar(select(func.count()).where(Delivery.state == DeliveryState.PENDING, Delivery.attempts > 0)) or 0
    )


def last_heard(session: Session) -> dict[str, datetime]:
    return dict(
        session.execute(select(Study.calling_ae, func.max(Study.last_image_at)).group_by(Study.calling_ae)).all()
    )


def scanner_statistics(session: Session) -> list[dict[str, Any]]:
    """The last week beside the twelve before it, so that a drift shows."""
    timed = (
        select(Study.scanner, ResultVersion.status, Job.seconds_to_result, Job.finished_at)
        .join(Study, Job.study)
        .join(ResultVersion, Job.result)
    )
    periods: dict[str, dict[str, list[tuple[str, float]]]] = defaultdict(lambda: {"recent": [], "earlier": []})
    moment = now()
    for scanner, status, seconds, finished in session.execute(
        timed.where(Job.finished_at > moment - BASELINE, Job.seconds_to_result.is_not(None))
    ):
        periods[scanner]["recent" if finished and moment - finished < RECENT else "earlier"].append(
            (status, seconds or 0)
        )

    def summary(results: list[tuple[str, float]], span: timedelta) -> dict[str, float] | None:
        statuses = Counter(status for status, _ in results)
        if not results:
            return None
        return {
            "results": len(results),
            "per_day": round(len(results) / span.days, 1),
            "median_seconds": round(median(seconds for _, seconds in results), 1),
            "review_pct": round(100 * statuses["review"] / len(results)),
            "rejected_pct": round(100 * statuses["rejected"] / len(results)),
        }

    return [
        {
            "scanner": scanner,
            "recent": summary(of["recent"], RECENT),
            "earlier": summary(of["earlier"], BASELINE - RECENT),
        }
        for scanner, of in sorted(periods.items())
    ]
