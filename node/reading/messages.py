"""What the reading room's page is sent. `python -m tests.browser.page_types` writes the page's types from these."""

from typing import Any, Literal, Required

from pydantic import BaseModel, SerializeAsAny
from typing_extensions import TypedDict

from node.exams.bullseye import Bullseye
from node.exams.canvas import Caliper, Canvas, Described, Field, Overlay
from node.exams.editor import Remark
from node.exams.ends import Ends
from node.reading.abridging import OfferedSection
from node.reading.trend import Trend
from pipeline.imaging.annotation import Annotation
from pipeline.report.model import Report, Signature


class Changes(BaseModel):
    """With a key for each field that the reader has changed."""

    annotations: list[Annotation] = []
    left_out: list[str] = []
    comments: dict[str, str] = {}


class Scene(Described):
    """What drawing does not change. It is sent only when `key` is not the one that the page knows."""

    key: str
    canvases: list[Canvas]
    fields: list[Field]
    caliper: Caliper | None
    # The starting text of the stored result's conclusion.
    conclusion: str
    # What stands unless a draft says otherwise: the keys that are left out, and the comments by section.
    left_out: list[str]
    comments: dict[str, str]


class LiveNumber(TypedDict, total=False):
    """It has no value while the contours cannot be right."""

    key: Required[str]
    name: Required[str]
    value: float
    text: str
    # It differs from the automatic one.
    moved: bool
    automatic: str
    margin: str
    indexed: str
    verdict: Literal["low", "normal", "high"]
    # In the study that the report is compared with, and whether the difference is a change.
    earlier: str
    changed: bool
    is_chief: bool
    starts_group: bool
    # The part and the label that a reader must draw to get it.
    drawn_as: tuple[str, str]


class Preview(Described):
    digest: str
    problems: list[Remark]
    # The chosen images or phases could not be contoured, so there is nothing but the problem.
    uncontoured: bool = False
    scene: Scene | None = None
    # The draft, if it used the API's shorter forms, in the one form that the page can show.
    spelt_out: dict[str, Any] | None = None
    cautions: list[Remark] = []
    # Each must be accepted or rejected before the page can sign.
    undecided: list[Remark] = []
    reasons: list[Remark] = []
    changes: list[str] = []
    numbers: list[LiveNumber] = []
    further_numbers: list[LiveNumber] = []
    overlays: list[Overlay] = []
    ends: Ends | None = None
    bullseyes: list[Bullseye] = []
    incomplete: bool = False
    # What a signature would store.
    report: SerializeAsAny[Report] | None = None
    earlier_study: str | None = None
    trend: Trend | None = None
    # Every section and finding, with those that are left out.
    offered: list[OfferedSection] = []
    # What an impression can start from, and the numbers in the reader's words that are not the report's.
    start: str = ""
    contradictions: list[str] = []
    # The same as `start`.
    conclusion: str | None = None


class Successor(Described):
    version: int
    job: int
    signed_by: str | None


class Save(Described):
    revision: int
    page: str


class SavedDraft(Save):
    content: dict[str, Any]


class Sent(Described):
    job: int
    failed: bool
    done: bool
    reason: str


class State(Described, extra="allow"):
    replaced_by: Successor | None
    marked_wrong_by: str | None
    busy: str | None
    other_drafts: list[str]
    last_save: Save | None
    sent: Sent | None


class EarlierDraft(Described):
    version: int
    content: dict[str, Any] | None
    same_images: bool


class Amendment(Described):
    amends: int
    signed_by: str
    conclusion: str
    news: list[str]
    dismissed: bool


class LastSigned(Described):
    version: int
    reader: str
    at: str
    conclusion: str
    comments: dict[str, str]
    withdrawn: str | None


class Opening(Described, extra="allow"):
    """The API gives further keys, which the page has no use for."""

    version: int
    signature: Signature | None
    amendment: Amendment | None
    signed: LastSigned | None
    standing: dict[str, Any]
    state: State
    draft: SavedDraft | None
    earlier_draft: EarlierDraft | None
