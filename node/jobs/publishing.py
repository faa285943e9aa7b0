"""Records a result as the next version of its study's."""

from collections import Counter
from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from config.settings import Settings
from db import corrections, jobs, outbox
from db.intake import StudyFacts
from db.models import Artifact, Delivery, Job, MeasuredValue, ResultVersion
from db.results import current_result, versions_of
from dicom_io.identity import Identity
from dicom_io.write.publication import PICTURES, OutputKind, Publication, Reference, SrTitle
from node.exams.interface import Examination
from node.jobs.tasks import Written
from pipeline.report.model import Report


def publication_of(settings: Settings, version: int, replaced: ResultVersion | None) -> Publication:
    titles = tuple(sorted({SrTitle(each.sr_title) for each in settings.destinations} or {SrTitle.DIAGNOSTIC}))
    reports = (
        each for each in (replaced.artifacts if replaced else ()) if each.kind == OutputKind.SR and not each.withdrawal
    )
    return Publication(
        version, titles, {sr.variant: Reference(sr.series_uid, sr.sop_class, sr.sop_uid) for sr in reports}
    )


def picture_kinds(settings: Settings) -> set[OutputKind]:
    """The dashboard shows the pages, so they are drawn even if no destination takes them."""
    taken = {OutputKind(kind) for destination in settings.destinations for kind in destination.kinds}
    return {OutputKind.PAGES, *(taken & PICTURES)}


def record_result(
    session: Session, job: Job, examined: Examination, identity: Identity, final: Report, folder: str, revision: int
) -> ResultVersion:
    """`revision` is the study's when its images were read."""
    study, basis = job.study, examined.basis
    previous = current_result(session, job.study_id, job.analysis)
    result = ResultVersion(
        study=study,
        analysis=job.analysis,
        version=previous.version + 1 if previous else 1,
        images=basis.images,
        contours=basis.contours,
        facts=basis.facts,
        revision=revision,
        status=final.status,
        bundle=final.software.bundle,
        document=final.model_dump(mode="json"),
        applied=list(examined.applied),
        changes=examined.changes,
        identity=identity.model_dump(mode="json"),
        patient_name=identity.name,
        patient_id=identity.patient_id,
        accession_number=identity.accession_number,
        study_date=identity.study_date,
        patient_key=identity.patient_key(study.calling_ae),
        folder=folder,
        marked_wrong_by=corrections.marked_wrong_by(session, job.study_id, job.analysis, basis.contours),
        signed_by=final.signature.reader if final.signature else None,
        measurements=[MeasuredValue(key=key, value=value) for key, value in final.measurements.items()],
    )
    if previous:
        previous.current = False
        if examined.same_images:
            # A migrated result has a digest of only those images that it had kept.
            previous.images = basis.images
        # Withdrawals too, since they may carry an identity that has been corrected. Those still needed are made anew.
        for version in session.scalars(versions_of(job.study_id, job.analysis)).all():
            outbox.cancel(outbox.unsent(session, version), f"Version {result.version} replaced it before it was sent.")
    session.add(result)
    job.result = result
    session.flush()
    if not result.identity_in_doubt:
        facts = StudyFacts(
            identity.name, identity.patient_id, identity.accession_number, identity.study_date, study.scanner
        )
        for column, value in facts.columns().items():
            setattr(study, column, value)
    if previous:
        _list_sent_under_old_identity(session, job, result)
    return result


def add_artifacts(
    session: Session, result: ResultVersion, files: Iterable[Written], withdrawal: bool = False
) -> list[Artifact]:
    artifacts = [Artifact(result=result, withdrawal=withdrawal, **vars(file)) for file in files]
    session.add_all(artifacts)
    session.flush()
    return artifacts


def _list_sent_under_old_identity(session: Session, job: Job, result: ResultVersion) -> None:
    def identity(of: ResultVersion) -> tuple[str | None, ...]:
        return of.patient_name, of.patient_id, of.accession_number, of.patient_key

    same_study = (ResultVersion.study_id == result.study_id) & (ResultVersion.analysis == result.analysis)
    for earlier in session.scalars(
        select(ResultVersion).where(same_study, ResultVersion.version < result.version)
    ).all():
        if identity(earlier) == identity(result):
            continue
        arrived = Delivery.sent_at.is_not(None)
        sent = Counter(
            (d.destination, d.artifact.kind, d.artifact.series_uid)
            for d in session.scalars(outbox.of_result(earlier.id).where(arrived))
        )
        who = f"{earlier.patient_name} (ID {earlier.patient_id}, accession {earlier.accession_number or 'none'})"
        for (destination, kind, series_uid), count in sent.items():
            jobs.note(
                session,
                job,
                f"Went to {destination} under the old identity, {who}: {count} × {kind}, series {series_uid}.",
            )
