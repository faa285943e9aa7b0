"""The tables. A change here needs a migration in db/migrations/versions."""

from datetime import UTC, date, datetime
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    Column,
    ColumnElement,
    DateTime,
    Dialect,
    Enum,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    case,
)
from sqlalchemy.ext.hybrid import hybrid_property
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

WRONG = "wrong"
# The kinds of artifact that no config chooses: a report or its withdrawal for a RIS, and a note for an archive.
LETTER, REJECTION_NOTE = "report", "rejection note"


def now() -> datetime:
    return datetime.now(UTC)


class UtcDateTime(TypeDecorator[datetime]):
    """SQLite keeps no time zone, so every database holds naive UTC."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Words(TypeDecorator[str]):
    """Headers can hold NUL, which PostgreSQL refuses."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "")


class JobState(StrEnum):
    RECEIVING = "receiving"
    WAITING = "waiting"
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


# New images join a job in one of these states, and otherwise start another.
COLLECTING = (JobState.RECEIVING, JobState.WAITING, JobState.QUEUED)
UNFINISHED = (*COLLECTING, JobState.RUNNING)


class DeliveryState(StrEnum):
    PENDING = "pending"
    HELD = "held"
    UNCOMMITTED = "uncommitted"
    SENT = "sent"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNSENT = (DeliveryState.PENDING, DeliveryState.HELD, DeliveryState.FAILED)
UNSETTLED = (*UNSENT, DeliveryState.UNCOMMITTED)


class Hold(StrEnum):
    OLD_STUDY = "old study"
    CORRECTION = "patient data is being corrected"
    COMPARISON = "the earlier study that it is compared with has changed"
    RESTORED = "the database was restored, and a result that it does not know may have been sent"
    NO_ACCESSION = "the study has no accession number"
    NO_PATIENT_ID = "the study has no patient ID"


class Role(StrEnum):
    VIEWER = "viewer"
    READER = "reader"
    ADMINISTRATOR = "administrator"


class PullState(StrEnum):
    QUEUED = "queued"
    RETRIEVING = "retrieving"
    DONE = "done"
    FAILED = "failed"


class Base(DeclarativeBase):
    # SQLite can only migrate constraints that have names.
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: Words,
        datetime: UtcDateTime,
        dict[str, Any]: JSON,
        list[str]: JSON,
        list[int]: JSON,
        StrEnum: Enum(StrEnum, native_enum=False, length=40),
    }
    # The audit trail and the logs name rows by id, so an id is never used twice.
    __table_args__: Any = {"sqlite_autoincrement": True}

    id: Mapped[int] = mapped_column(primary_key=True)


def _owner(table: str) -> Mapped[int]:
    return mapped_column(ForeignKey(f"{table}.id", ondelete="CASCADE"), index=True)


class Study(Base):
    __tablename__ = "studies"

    uid: Mapped[str] = mapped_column(unique=True)
    patient_name: Mapped[str]
    patient_id: Mapped[str]
    accession_number: Mapped[str]
    # The three above, case-folded, because SQLite folds ASCII alone.
    search_text: Mapped[str]
    study_date: Mapped[date | None] = mapped_column(index=True)
    calling_ae: Mapped[str]
    scanner: Mapped[str]
    images: Mapped[int] = mapped_column(default=0)
    last_image_at: Mapped[datetime] = mapped_column(index=True)
    images_kept: Mapped[bool] = mapped_column(default=True)
    # Digests of patient data that the PACS has since corrected.
    superseded: Mapped[list[str]] = mapped_column(default=list)
    # The digest of the last image's patient data, and how often that has changed.
    patient_digest: Mapped[str] = mapped_column(default="")
    revision: Mapped[int] = mapped_column(default=0)
    # Counts every image, those sent again too.
    arrivals: Mapped[int] = mapped_column(default=0)
    # It had a result that a restored database does not know, and nobody has yet asked for another to be sent.
    result_forgotten: Mapped[bool] = mapped_column(default=False, index=True)
    # The highest version among such results, so that no number goes out twice.
    forgotten_version: Mapped[int] = mapped_column(default=0)


class Instance(Base):
    """The row outlives its file, so that a study sent again is known."""

    __tablename__ = "instances"
    __table_args__ = (UniqueConstraint("study_id", "sop_uid"),)

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"))
    sop_uid: Mapped[str]
    sop_class: Mapped[str]
    # The study's `arrivals` when it last came.
    arrival: Mapped[int]
    content_digest: Mapped[str]
    patient_digest: Mapped[str]
    kept: Mapped[bool] = mapped_column(default=True)


class RejectedImage(Base):
    """A rejection note named it, so it counts for nothing, even if it comes again."""

    __tablename__ = "rejected_images"

    study_id: Mapped[int] = _owner("studies")
    sop_uid: Mapped[str]


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "state", "due_at"), Base.__table_args__)

    study_id: Mapped[int] = _owner("studies")
    exam: Mapped[str] = mapped_column("pipeline")
    state: Mapped[JobState]
    reason: Mapped[str]
    # When the job must leave its state.
    due_at: Mapped[datetime]
    created_at: Mapped[datetime] = mapped_column(default=now)
    finished_at: Mapped[datetime | None] = mapped_column(index=True)
    # From the last image to the stored SEG and SR.
    seconds_to_result: Mapped[float | None]
    attempts: Mapped[int] = mapped_column(default=0)
    backfill: Mapped[bool] = mapped_column(default=False)
    send: Mapped[bool] = mapped_column(default=True)
    # A person asked for it, so an incomplete stack is not waited for.
    forced: Mapped[bool] = mapped_column(default=False)
    # A person asked for a new result from the same images, as after a change of bundle.
    renew: Mapped[bool] = mapped_column(default=False)
    # A person sent changes without signing them, so its result takes the place even of a signed one.
    replaces_signed: Mapped[bool] = mapped_column(default=False)
    # A job that has one only renders what was signed. It collects no images and waits for no other job.
    signing_id: Mapped[int | None]
    # The exam's own account of the last run: series used and left out, other stacks.
    details: Mapped[dict[str, Any]] = mapped_column(default=dict)
    result_id: Mapped[int | None] = mapped_column(ForeignKey("results.id", ondelete="SET NULL"), index=True)

    study: Mapped[Study] = relationship()
    result: Mapped["ResultVersion | None"] = relationship()
    events: Mapped[list["Event"]] = relationship(order_by="Event.id", passive_deletes="all")


class Event(Base):
    """A line of a job's timeline. Those with seconds are the timings of its stages."""

    __tablename__ = "events"

    job_id: Mapped[int] = _owner("jobs")
    at: Mapped[datetime] = mapped_column(default=now)
    text: Mapped[str]
    seconds: Mapped[float | None]


class ResultVersion(Base):
    """One version of the report on one of a study's exams. `document` is its result.json."""

    __tablename__ = "results"
    __table_args__ = (
        UniqueConstraint("study_id", "pipeline", "version"),
        # All that the worklist filters and sorts by. In the table most of it lies behind the long document.
        Index(
            "ix_results_waiting",
            *("signed_by", "latest", "dismissed", "pipeline", "study_id", "version"),
            *("status", "amends", "marked_wrong_by", "urgent", "folder"),
        ),
        Base.__table_args__,
    )

    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"))
    exam: Mapped[str] = mapped_column("pipeline")
    version: Mapped[int]
    # The current version is the one that stands, and the latest the one that a reader opens. They differ only while a
    # signed report has a draft amendment.
    current: Mapped[bool] = mapped_column(default=True)
    latest: Mapped[bool] = mapped_column(default=True)
    # Of a draft amendment: the signed version, what is new since, and whether it needs a reader any more.
    amends: Mapped[int | None]
    news: Mapped[list[str]] = mapped_column(default=list)
    dismissed: Mapped[bool] = mapped_column(default=False)
    # Digests of what it stands on: pixels and geometry, contours, and the rest of the headers.
    digest: Mapped[str] = mapped_column("images", default="")
    contours: Mapped[str] = mapped_column(default="")
    facts: Mapped[str] = mapped_column("key")
    # The study's revision when its patient data was last found to be that of this result.
    revision: Mapped[int] = mapped_column(default=0)
    # What quality control said.
    status: Mapped[str]
    bundle: Mapped[str | None]
    document: Mapped[dict[str, Any]]
    # The ids of the corrections that it holds, and what they come to.
    applied: Mapped[list[int]] = mapped_column(default=list)
    changes: Mapped[dict[str, Any]] = mapped_column("override", default=dict)
    # The earlier result that it shows the change from, and why that comparison does not hold any more.
    compared_with_id: Mapped[int | None] = mapped_column(index=True)
    outdated: Mapped[str | None] = mapped_column(index=True)
    # Why an unsigned result cannot wait its turn.
    urgent: Mapped[str | None]
    # Who the result was filed under.
    identity: Mapped[dict[str, Any]] = mapped_column(default=dict)
    patient_name: Mapped[str]
    patient_id: Mapped[str]
    accession_number: Mapped[str]
    study_date: Mapped[date | None]
    # Equal for one patient's studies, and None where the patient cannot be told from others.
    patient_key: Mapped[str | None] = mapped_column(index=True)
    # Under the data folder's results/. None once retention has removed it.
    folder: Mapped[str | None]
    pictures_done: Mapped[bool] = mapped_column(default=False)
    # Follows the last mark on its contours.
    marked_wrong_by: Mapped[str | None] = mapped_column(index=True)
    # The PACS has since moved the study to another patient.
    moved: Mapped[bool] = mapped_column(default=False, index=True)
    signed_by: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)

    study: Mapped[Study] = relationship()
    artifacts: Mapped[list["Artifact"]] = relationship(
        order_by="Artifact.id", back_populates="result", passive_deletes="all"
    )
    measurements: Mapped[list["MeasuredValue"]] = relationship(passive_deletes="all")

    @hybrid_property
    def verdict(self) -> str:
        """A reader's mark overrules quality control."""
        return WRONG if self.marked_wrong_by else self.status

    @verdict.inplace.expression
    @classmethod
    def _verdict(cls) -> ColumnElement[str]:
        return case((cls.marked_wrong_by.is_not(None), WRONG), else_=cls.status)

    @property
    def withdrawn(self) -> str | None:
        """Why it must not be used."""
        if self.marked_wrong_by:
            return f"{self.marked_wrong_by} marked this result as wrong."
        return "The study has been moved to another patient." if self.moved else None

    @property
    def identity_in_doubt(self) -> bool:
        return self.revision < self.study.revision


class CorrectionRow(Base):
    """What a reader changed. A row is never altered, and holds nothing of the patient data that it was made under."""

    __tablename__ = "corrections"
    study_id: Mapped[int] = _owner("studies")
    exam: Mapped[str] = mapped_column("analysis")
    # The result that the reader was looking at.
    result_id: Mapped[int] = _owner("results")
    # The part, and the digest of the pixels and geometry of its series.
    part: Mapped[str]
    digest: Mapped[str] = mapped_column("images")
    author: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now)
    # In the part's own terms.
    changes: Mapped[dict[str, Any]]
    annotations: Mapped[list[Any]] = mapped_column(JSON, default=list, deferred=True)
    # The SEG that it came from, in words.
    seg: Mapped[str | None]
    # One that was made while signing counts only once that signature has gone through.
    signing_id: Mapped[int | None]
    # The node writes such a row when a correction proves impossible, so that it does not spoil every later job.
    voids_id: Mapped[int | None]


class Mark(Base):
    """A reader's word that some contours are wrong, or that they are not after all. The last one counts."""

    __tablename__ = "marks"

    study_id: Mapped[int] = _owner("studies")
    exam: Mapped[str] = mapped_column("analysis")
    contours: Mapped[str]
    wrong: Mapped[bool]
    author: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now)


class Signing(Base):
    """A reader's signature over the very report that they were shown. Only its own job can issue it."""

    __tablename__ = "signings"
    study_id: Mapped[int] = _owner("studies")
    exam: Mapped[str] = mapped_column("analysis")
    # The version that the reader had open, and the ids of the corrections that their report holds.
    result_id: Mapped[int] = _owner("results")
    applied: Mapped[list[int]]
    author: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now)
    conclusion: Mapped[str]
    # The author's, as it was then. Empty if their account has none.
    full_name: Mapped[str] = mapped_column(default="")
    title: Mapped[str] = mapped_column(default="")
    # The report as it was shown, and the digest of all that was shown with it.
    document: Mapped[dict[str, Any]] = mapped_column(default=dict)
    digest: Mapped[str] = mapped_column(default="")
    # What its version will stand on: the three digests, the changes, and the result that it is compared with.
    basis: Mapped[dict[str, Any]] = mapped_column(default=dict)
    # Under the data folder's results/: what it is rendered from, until it has been issued.
    folder: Mapped[str | None]
    issued: Mapped[bool] = mapped_column(default=False)

    result: Mapped[ResultVersion] = relationship()


class ReturnedSeg(Base):
    """A SEG that came for a study of ours. Its file is kept until it has been read."""

    __tablename__ = "returned_segs"

    study_id: Mapped[int] = _owner("studies")
    calling_ae: Mapped[str]
    # Of its bytes, so that one which is sent twice counts once.
    digest: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now)
    waiting: Mapped[bool] = mapped_column(default=True, index=True)


class SignedCase(Base):
    """A signed result, as something to learn from. It counts while that result is current and not marked as wrong."""

    __tablename__ = "signed_cases"

    result_id: Mapped[int] = _owner("results")
    at: Mapped[datetime] = mapped_column(default=now)
    # Whether the reader kept the automatic contours. By measurement: the automatic value less the signed one, and
    # whether the signed one lay within the automatic margin.
    unchanged: Mapped[bool]
    differences: Mapped[dict[str, Any]]
    margins_held: Mapped[dict[str, Any]]
    # Its images and contours are in the data folder's cases/.
    kept: Mapped[bool] = mapped_column(default=True)

    result: Mapped[ResultVersion] = relationship()


class BundleChoice(Base):
    """An administrator made a bundle current. The last choice counts, while the config names the bundle that it did."""

    __tablename__ = "bundle_choices"

    exam: Mapped[str] = mapped_column("analysis")
    # Under the data folder's bundles/. None goes back to the config's.
    bundle: Mapped[str | None]
    configured: Mapped[str]
    author: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now)


class MeasuredValue(Base):
    __tablename__ = "measurements"

    result_id: Mapped[int] = _owner("results")
    key: Mapped[str]
    value: Mapped[float]


class Artifact(Base):
    """One object that we wrote. It never changes, so a retry sends the same bytes."""

    __tablename__ = "artifacts"

    result_id: Mapped[int] = _owner("results")
    kind: Mapped[str]
    variant: Mapped[str]
    name: Mapped[str]
    # Images and SEGs that have not changed are the very same objects in the next version. `content` is their digest.
    sop_uid: Mapped[str] = mapped_column(index=True)
    content: Mapped[str] = mapped_column(default="")
    sop_class: Mapped[str]
    series_uid: Mapped[str]
    # It tells a destination that the result was wrong.
    withdrawal: Mapped[bool] = mapped_column(default=False)
    # A letter has this in place of a file.
    letter: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)

    result: Mapped[ResultVersion] = relationship(back_populates="artifacts")
    deliveries: Mapped[list["Delivery"]] = relationship(back_populates="artifact", passive_deletes="all")


class Delivery(Base):
    __tablename__ = "deliveries"
    __table_args__ = (
        UniqueConstraint("artifact_id", "destination"),
        Index(None, "state", "destination", "due_at"),
        Base.__table_args__,
    )

    artifact_id: Mapped[int] = mapped_column(ForeignKey("artifacts.id", ondelete="CASCADE"))
    destination: Mapped[str]
    state: Mapped[DeliveryState]
    hold: Mapped[Hold | None]
    attempts: Mapped[int] = mapped_column(default=0)
    queued_at: Mapped[datetime] = mapped_column(default=now)
    due_at: Mapped[datetime] = mapped_column(default=now)
    sent_at: Mapped[datetime | None]
    # The last error, or the warning that came with success.
    message: Mapped[str | None]
    commitment_uid: Mapped[str | None] = mapped_column(index=True)
    # Of a letter: the receiver has it or, for want of an answer, may have it.
    offered: Mapped[bool] = mapped_column(default=False)
    # The delivery of the rejection note that names this object.
    hidden_by_id: Mapped[int | None]

    artifact: Mapped[Artifact] = relationship(back_populates="deliveries")


class EarlierCommitment(Base):
    """A Storage Commitment transaction that was followed by another. A slow archive may still answer it."""

    __tablename__ = "earlier_commitments"

    delivery_id: Mapped[int] = _owner("deliveries")
    transaction_uid: Mapped[str] = mapped_column(index=True)


class KnownDestination(Base):
    """Where a name pointed when the node last started, so that the same place is known under a new name."""

    __tablename__ = "known_destinations"

    label: Mapped[str] = mapped_column(unique=True)
    address: Mapped[str]


class Erasure(Base):
    """Rows have been deleted. It stays until their files, and their bytes in the database's own, have gone too."""

    __tablename__ = "erasures"

    # Under the data folder.
    folders: Mapped[list[str]]


class Pause(Base):
    __tablename__ = "pauses"

    destination: Mapped[str] = mapped_column(unique=True)


class LlmExchange(Base):
    __tablename__ = "llm_exchanges"

    job_id: Mapped[int] = _owner("jobs")
    at: Mapped[datetime] = mapped_column(default=now)
    purpose: Mapped[str]
    request: Mapped[dict[str, Any]]
    reply: Mapped[str | None]
    error: Mapped[str | None]


class Pull(Base):
    """A study to fetch from the PACS."""

    __tablename__ = "pulls"

    study_uid: Mapped[str] = mapped_column(unique=True)
    state: Mapped[PullState] = mapped_column(index=True)
    send: Mapped[bool]
    attempts: Mapped[int] = mapped_column(default=0)
    started_at: Mapped[datetime | None] = mapped_column(index=True)
    error: Mapped[str | None]


class Account(Base):
    __tablename__ = "accounts"

    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[Role]
    # Empty for an account of the OpenID provider's.
    password_hash: Mapped[str]
    full_name: Mapped[str] = mapped_column(default="")
    # Such as "Consultant radiologist".
    title: Mapped[str] = mapped_column(default="")
    # The provider, and its own key for the person. None for a local account.
    subject: Mapped[str | None] = mapped_column(unique=True, index=True)


class Login(Base):
    __tablename__ = "logins"

    account_id: Mapped[int] = _owner("accounts")
    token_hash: Mapped[str] = mapped_column(unique=True)
    expires_at: Mapped[datetime]

    account: Mapped[Account] = relationship()


class AuditEntry(Base):
    __tablename__ = "audit"

    at: Mapped[datetime] = mapped_column(default=now, index=True)
    who: Mapped[str]
    address: Mapped[str]
    action: Mapped[str]
    # No foreign key: the trail outlives a deleted study.
    job_id: Mapped[int | None] = mapped_column(index=True)
    detail: Mapped[str]


# The jobs that an entry concerns beside its own: those in a list or an export. There are many, so a row is kept small.
AUDIT_JOBS = Table(
    "audit_jobs",
    Base.metadata,
    Column("job_id", Integer, primary_key=True),
    Column("entry_id", Integer, primary_key=True),
    sqlite_with_rowid=False,
)


class DeletedJob(Base):
    """What ties the audit trail of a deleted study together. Its id is the job's."""

    __tablename__ = "deleted_jobs"

    # Of the Study UID, which is not kept.
    study_digest: Mapped[str]
    accession_number: Mapped[str]
