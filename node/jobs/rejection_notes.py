"""Has an archive hide the objects of a withdrawn result, if the config says that it acts on rejection notes."""

from sqlalchemy import Select, exists, select
from sqlalchemy.orm import aliased

from config.settings import Settings
from db.models import Artifact, Delivery, DeliveryState, ResultVersion
from db.results import is_unusable


def to_hide(settings: Settings) -> Select[Delivery]:
    """What has arrived of withdrawn results, unless a note for it is on its way, or a sound version shares it."""
    labels = [each.label for each in settings.dicom_destinations if each.rejection_notes]
    note, twin, other = aliased(Delivery), aliased(Artifact), aliased(ResultVersion)
    named = exists().where(note.id == Delivery.hidden_by_id, note.state != DeliveryState.CANCELLED)
    shared = exists().where(
        twin.sop_uid == Artifact.sop_uid, other.id == twin.result_id, other.marked_wrong_by.is_(None), ~other.moved
    )
    arrived = select(Delivery).join(Artifact).join(ResultVersion).where(Delivery.sent_at.is_not(None))
    return arrived.where(is_unusable(), Delivery.destination.in_(labels), ~Artifact.withdrawal, ~named, ~shared)
