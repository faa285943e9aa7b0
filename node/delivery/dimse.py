"""C-STORE to a DICOM peer."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pydicom import uid
from pynetdicom.presentation import build_context

from config.settings import DimseDestination
from node.delivery.transport import Receipt, Send
from node.network import PeerError, association, echo

UNCOMPRESSED = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]


class DimseTransport:
    def __init__(self, our_title: str, destination: DimseDestination) -> None:
        self._our_title, self._destination = our_title, destination

    @contextmanager
    def open(self, sop_classes: Sequence[str]) -> Iterator[Send]:
        # Only what will be sent: PS3.8 allows 128 contexts, and some peers choke on fewer.
        contexts = [build_context(sop_class, UNCOMPRESSED) for sop_class in sop_classes]  # type: ignore[arg-type]
        with association(self._our_title, self._destination, contexts) as link:
            accepted = {context.abstract_syntax for context in link.accepted_contexts}

            def send(path: Path, sop_class: str) -> Receipt:
                if sop_class not in accepted:
                    return Receipt(False, f"{self._destination.ae_title} does not accept {uid.UID(sop_class).name}.")
                try:
                    code = link.send_c_store(path).get("Status")
                except RuntimeError:
                    code = None
                if code is None:
                    raise PeerError(f"{self._destination.ae_title} aborted the association, or did not answer in time.")
                return Receipt.from_status(code)

            yield send

    def probe(self) -> None:
        echo(self._our_title, self._destination)
