"""Fetches one study by C-MOVE or C-GET (PS3.4 C.4.2 and C.4.3), and makes sure that all of it came."""

from dataclasses import dataclass
from typing import Any

from pydicom import Dataset, uid
from pynetdicom import build_role
from pynetdicom.association import Association
from pynetdicom.presentation import PresentationContext, build_context
from sqlalchemy import select

from config.settings import Pacs
from db.database import Database
from db.models import Instance, Study
from dicom_io import values
from dicom_io.limits import CAPTURE_CLASSES, SEG_CLASSES, TRANSFER_SYNTAXES
from node.network import MAX_CONTEXTS, PeerError, association
from node.receiving.intake import Intake, Visit
from node.receiving.search import FIND, GET, MOVE, Search, query_for
from node.receiving.store_lane import StoreLane

FAILURES_OR_WARNINGS, UNKNOWN_DESTINATION = 0xB000, 0xA801
# A PACS may say nothing until it has sent the whole study.
RETRIEVE_TIMEOUT_S = 1800
# A list of UIDs must fit a length of 16 bits.
IMAGES_PER_REQUEST = 500
# What else an MR study often holds. With C-GET a class that is not offered fails, and Orthanc stops there.
COMPANION_CLASSES = (
    *CAPTURE_CLASSES,
    *SEG_CLASSES,
    *(uid.BasicTextSRStorage, uid.EnhancedSRStorage, uid.ComprehensiveSRStorage, uid.KeyObjectSelectionDocumentStorage),
    *(uid.GrayscaleSoftcopyPresentationStateStorage, uid.EncapsulatedPDFStorage),
    *(uid.RawDataStorage, uid.MRSpectroscopyStorage),
)
# Where the archive does not give an image's class, its series' modality decides.
WANTED_MODALITIES = ("MR", "XA", "")


@dataclass
class Tally:
    """The last word on the sub-operations. A final response need not repeat the counts."""

    status: int | None = None
    completed: int | None = None
    warned: int = 0
    failed: int = 0

    def read(self, response: Dataset) -> None:
        self.status = response.get("Status")
        self.completed = response.get("NumberOfCompletedSuboperations", self.completed)
        self.warned = response.get("NumberOfWarningSuboperations", self.warned)
        self.failed = response.get("NumberOfFailedSuboperations", self.failed)

    @property
    def sent(self) -> int:
        return (self.completed or 0) + self.warned

    @property
    def whole(self) -> bool:
        ended_well = self.status == 0 or (self.status == FAILURES_OR_WARNINGS and self.warned > 0)
        return ended_well and not self.failed and (self.sent > 0 or self.completed is None)


class Retrieval:
    def __init__(self, our_title: str, pacs: Pacs, database: Database, intake: Intake, study_uid: str) -> None:
        self._title, self._pacs, self._database, self._intake = our_title, pacs, database, intake
        self._study_uid, self._visit = study_uid, Visit(pacs.ae_title)
        self._by_get = pacs.retrieve == "get"
        # What comes by C-MOVE has an association of the listener's, and shows only in the totals.
        self._refused_before = intake.totals["refused"]

    def run(self) -> None:
        """Raises PeerError unless the node has every image of the study that it can use."""
        contexts, roles = self._proposal()
        whole = False
        try:
            with association(self._title, self._pacs, contexts, ext_neg=roles) as link:
                link.dimse_timeout = link.network_timeout = RETRIEVE_TIMEOUT_S
                if self._by_get:
                    StoreLane(link, self._intake, self._visit)
                tally = self._fetch(link, query_for("STUDY", StudyInstanceUID=self._study_uid))
                whole = tally.whole or self._fetch_the_rest(link, tally)
        finally:
            self._intake.end(self._visit, released=whole)
        if not (whole and self._known()):
            raise PeerError(self._fault(tally))

    def _proposal(self) -> tuple[list[PresentationContext], list[Any]]:
        contexts = [build_context(FIND), build_context(GET if self._by_get else MOVE)]
        if not self._by_get:
            return contexts, []
        # The archive accepts one syntax for a context, and may hold each image in another that it cannot convert.
        stored = [build_context(each, syntax) for syntax in TRANSFER_SYNTAXES for each in self._intake.exams_for]
        stored += [build_context(each, list(TRANSFER_SYNTAXES)) for each in COMPANION_CLASSES]
        stored = stored[: MAX_CONTEXTS - len(contexts)]
        classes = dict.fromkeys(str(context.abstract_syntax) for context in stored)
        return contexts + stored, [build_role(each, scp_role=True) for each in classes]

    def _fetch(self, link: Association, query: Dataset) -> Tally:
        tally = Tally()
        try:
            responses = link.send_c_get(query, GET) if self._by_get else link.send_c_move(query, self._title, MOVE)
        except ValueError:
            raise PeerError(f"{self._pacs.ae_title} does not offer C-{self._pacs.retrieve.upper()}.") from None
        except RuntimeError:
            return tally
        for response, _ in responses:
            tally.read(response)
        return tally

    def _fetch_the_rest(self, link: Association, tally: Tally) -> bool:
        """The counts do not say what failed, and it may be nothing that the node would keep."""
        can_search = any(context.abstract_syntax == FIND for context in link.accepted_contexts)
        if tally.status in (None, UNKNOWN_DESTINATION) or not can_search:
            return False
        if (missing := self._missing(Search(link), tally.sent + tally.failed)) is None:
            return False
        requests = (
            query_for(
                "IMAGE",
                StudyInstanceUID=self._study_uid,
                SeriesInstanceUID=series_uid,
                SOPInstanceUID=images[start : start + IMAGES_PER_REQUEST],
            )
            for series_uid, images in missing.items()
            for start in range(0, len(images), IMAGES_PER_REQUEST)
        )
        return all(self._fetch(link, request).whole for request in requests)

    def _missing(self, search: Search, at_least: int) -> dict[str, list[str]] | None:
        """The images to ask for again, by series. None if the archive does not list all that it holds."""
        with self._database.read() as session:
            of_study = select(Instance.sop_uid).join(Study).where(Study.uid == self._study_uid, Instance.kept)
            held = set(session.scalars(of_study))
        missing: dict[str, list[str]] = {}
        listed = set()
        if not (all_series := search.series(self._study_uid)).whole:
            return None
        if not (all_series.matches or at_least):
            raise PeerError(f"{self._pacs.ae_title} does not hold the study any more.")
        for series, _ in all_series.matches:
            series_uid = values.text(series, "SeriesInstanceUID")
            keys = {"StudyInstanceUID": self._study_uid, "SeriesInstanceUID": series_uid}
            if not (series_uid and (images := search.ask("IMAGE", SOPInstanceUID="", SOPClassUID="", **keys)).whole):
                return None
            for image, _ in images.matches:
                listed.add(sop_uid := values.text(image, "SOPInstanceUID"))
                if sop_uid not in held and self._wanted(series, image):
                    missing.setdefault(series_uid, []).append(sop_uid)
        return missing if "" not in listed and len(listed) >= max(at_least, 1) else None

    def _wanted(self, series: Dataset, image: Dataset) -> bool:
        if sop_class := values.text(image, "SOPClassUID"):
            return sop_class in self._intake.exams_for
        return values.text(series, "Modality") in WANTED_MODALITIES

    def _known(self) -> bool:
        with self._database.read() as session:
            return session.scalar(select(Study.id).where(Study.uid == self._study_uid)) is not None

    def _fault(self, tally: Tally) -> str:
        archive = self._pacs.ae_title
        if tally.status is None:
            return f"The retrieval from {archive} broke off."
        if tally.failed:
            fault = f"{archive} could not send {tally.failed} of the study's objects, and sent {tally.sent}."
        elif tally.status == 0:
            fault = f"{archive} reported success, but no image that the node can use has come."
        else:
            fault = f"The retrieval from {archive} ended with status 0x{tally.status:04X}."
        if self._visit.counts["refused"]:
            return f"{fault} The node refused some, because {min(self._visit.complaints)}."
        if self._by_get or tally.completed == 0 == tally.status:
            return fault
        if self._intake.totals["refused"] > self._refused_before:
            return f"{fault} The node refused objects meanwhile, and its log says why."
        if tally.status == UNKNOWN_DESTINATION or not self._known():
            return f"{fault} Does it know {self._title} as a destination, at this node's address?"
        return fault
