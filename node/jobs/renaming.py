"""Keeps the outbox in step with the config's destinations, as they are renamed, removed and put back."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from config.settings import Destination, DimseDestination, Settings
from db import destinations
from db.models import Delivery, ResultVersion
from db.terms import NotAllowed
from node.jobs import routing

log = logging.getLogger(__name__)


def follow_config(session: Session, settings: Settings) -> None:
    for old, new in renamed(destinations.known_addresses(session), settings.destinations).items():
        if count := destinations.relabel(session, old, new):
            log.info("The destination %s is now called %s, and its %d deliveries have followed", old, new, count)
    destinations.remember(session, {each.label: each.address for each in settings.destinations})
    _settle(session, settings)
    for label, count in destinations.stranded(session).items():
        log.warning(
            "%d objects were waiting for %s, which is not in the config. If it has a new name, use "
            "`cinenode destinations move`",
            *(count, label),
        )


def move(session: Session, settings: Settings, old: str, new: str) -> int:
    """For a destination whose name and address have both changed. Gives how many objects go there after all."""
    labels = [each.label for each in settings.destinations]
    if old in labels:
        raise NotAllowed(f"{old} is still in the config. Only the deliveries of a destination that has left can move.")
    if new not in labels:
        raise NotAllowed(f"The config has no destination {new}. It has: {', '.join(labels) or 'none'}.")
    if session.scalar(select(Delivery.id).where(Delivery.destination == old).limit(1)) is None:
        raise NotAllowed(f"Nothing is filed under {old}.")
    destinations.strand_all_but(session, labels)
    destinations.relabel(session, old, new)
    return _settle(session, settings)


def renamed(known: Mapping[str, str], configured: Sequence[Destination]) -> dict[str, str]:
    """New names by the old. Results go to no other place on a guess, so it takes one old and one new at an address."""
    labels = {each.label for each in configured}
    newcomers = [each for each in configured if each.label not in known]
    heirs = {
        old: [each.label for each in newcomers if each.address == address]
        for old, address in known.items()
        if old not in labels
    }
    if not known:
        # No address has been recorded yet, but a destination without a name was filed under its AE title.
        for each in newcomers:
            if isinstance(each, DimseDestination) and each.ae_title not in labels:
                heirs.setdefault(each.ae_title, []).append(each.label)
    claims = [label for candidates in heirs.values() for label in candidates]
    return {old: new[0] for old, new in heirs.items() if len(new) == 1 and claims.count(new[0]) == 1}


def _settle(session: Session, settings: Settings) -> int:
    """Strands what has nowhere to go, and queues again what has. Withdrawals are made anew by their own timer."""
    configured = {each.label: each for each in settings.destinations}
    destinations.strand_all_but(session, configured)
    by_result: dict[ResultVersion, list[Delivery]] = defaultdict(list)
    returned = select(Delivery).where(destinations.is_stranded(), Delivery.destination.in_(configured))
    for delivery in session.scalars(returned).all():
        if _may_go(settings, delivery, configured[delivery.destination]):
            by_result[delivery.artifact.result].append(delivery)
        else:
            delivery.message = "Its destination had left the config, and does not need it now."
    for result, deliveries in by_result.items():
        routing.requeue(session, settings, result, deliveries)
    return sum(map(len, by_result.values()))


def _may_go(settings: Settings, delivery: Delivery, destination: Destination) -> bool:
    artifact, result = delivery.artifact, delivery.artifact.result
    is_wanted = routing.wanted_by(destination, [artifact]) and (result.signed_by or not destination.signed_only)
    stands = result.current and result.folder and not (result.marked_wrong_by or artifact.withdrawal)
    return bool(is_wanted and stands and destination in routing.destinations_for(settings, result.study))
