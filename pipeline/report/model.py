"""Everything that is said of an exam. It is stored as `result.json`, and every output renders it."""

import unicodedata
from collections.abc import Collection, Mapping
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, BaseModel

from pipeline.about import NAME, NOTICE, VERSION

RESULT_FILE = "result.json"
# Where `cinenode analyze` moves it before measuring edited masks in their own folder.
PREVIOUS_RESULT_FILE = "result.previous.json"
DO_NOT_USE = "Do not use its contours or its numbers."

TITLES = {
    "technique": "Technique",
    "lv": "Left ventricle",
    "rv": "Right ventricle",
    "atria": "Atria",
    "strain": "Strain",
    "long_axis": "Long axis",
    "flow": "Flow",
    "scar": "Late enhancement",
    "maps": "Maps",
    "distances": "Distances",
    "comparison": "Comparison",
    "other": "Other findings",
    "pattern": "Closest pattern",
}
# Any other section comes before these, in the order in which its part added it.
LAST_SECTIONS = ("comparison", "other", "pattern")
NEVER_NARRATED = ("distances", "comparison")
FIRST_SECTIONS = tuple(key for key in TITLES if key not in LAST_SECTIONS)
# Starts the key of a distance. The rest of it is a digest of the images, the frame and the label.
DISTANCE_KEY = "distance_"


def _only_text(typed: str) -> str:
    """Pasted text brings control characters, which no report may hold."""
    lines = (
        "".join(" " if unicodedata.category(letter) in ("Cc", "Cs") else letter for letter in line)
        for line in typed.splitlines()
    )
    return "\n".join(lines).strip()


# A reader's own words.
Typed = Annotated[str, AfterValidator(_only_text)]


class Status(StrEnum):
    OK = "ok"
    REVIEW = "review"
    REJECTED = "rejected"
    # Only ever a reader's word. No analysis gives it.
    WRONG = "wrong"


class Software(BaseModel):
    name: str = NAME
    version: str = VERSION
    bundle: str | None = None
    backend: str | None = None


class SeriesUse(BaseModel):
    uid: str
    number: int | None
    description: str
    images: int
    used: bool
    reason: str | None = None
    # The part that has the last word on it, unless that is the exam's first.
    part: str | None = None


class Quoted(BaseModel):
    """One of the report's measurements, as people read it."""

    key: str
    name: str
    text: str


class Finding(BaseModel):
    """Generated, and never edited. No two in a report have one key."""

    key: str
    text: str


class Section(BaseModel):
    key: str
    part: str
    title: str
    numbers: list[Quoted] = []
    findings: list[Finding] = []
    # The reader's own, and never rewritten.
    comment: Typed = ""

    @property
    def sentences(self) -> list[str]:
        return [finding.text for finding in self.findings]

    def without(self, keys: Collection[str]) -> Self:
        if self.key in keys:
            return self.model_copy(update={"numbers": [], "findings": []})
        return self.model_copy(update={"findings": [each for each in self.findings if each.key not in keys]})


class Distance(BaseModel):
    """What a reader measured with the caliper."""

    # That of its finding.
    key: str
    # The reader's own text.
    label: str
    length_mm: int
    # The image, in words.
    place: str

    @property
    def sentence(self) -> str:
        return f"{self.label}: {self.length_mm} mm, on {self.place}."


class Signature(BaseModel):
    reader: str
    at: datetime
    # The impression.
    conclusion: Typed
    # The reader's account, by which another system can tell them from a namesake.
    account: str = ""
    title: str = ""

    @property
    def words(self) -> str:
        who = f"{self.reader}, {self.title}," if self.title else self.reader
        return f"Signed by {who} on {self.at.astimezone():%d %B %Y at %H:%M %Z}"


class Report(BaseModel):
    # The parts whose sections say again what the narrative does.
    own_parts: ClassVar[tuple[str, ...]] = ()
    # What a reader has to take in, for it to be signed.
    left_out_at_first: ClassVar[tuple[str, ...]] = ()

    status: Status
    reasons: list[str]
    # Those of the reasons that state a fact about the images. A signed report still states them.
    limitations: list[str] = []
    # The exam's first part found nothing to measure, as in an MR study with no cine stack, and a further part did.
    partial: bool = False
    notice: str = NOTICE
    notes: list[str] = []
    measurements: dict[str, float] = {}
    # By measurement, the range in which an expert's value falls nine times in ten.
    margins: dict[str, tuple[float, float]] = {}
    narrative: str = ""
    sections: list[Section] = []
    # The keys of the sections and findings that a reader has left out. None unless a reader has chosen.
    left_out: list[str] | None = None
    distances: list[Distance] = []
    series: list[SeriesUse] = []
    software: Software = Software()
    signature: Signature | None = None
    # The reasons that the signature has answered.
    cleared_reasons: list[str] = []
    # What readers changed, in sentences. None where that was not recorded.
    corrections: list[str] | None = None

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / RESULT_FILE).read_bytes())

    def write(self, folder: Path) -> None:
        (folder / RESULT_FILE).write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")

    @classmethod
    def rejected(cls, reason: str) -> Self:
        return cls(status=Status.REJECTED, reasons=[reason], narrative=reason)

    def with_reasons(self, *more: str) -> Self:
        if not more:
            return self
        status = Status.REVIEW if self.status is Status.OK else self.status
        return self.model_copy(update={"status": status, "reasons": [*self.reasons, *more]})

    def with_corrections(self, sentences: list[str]) -> Self:
        return self.model_copy(update={"corrections": sentences, "notes": [*sentences, *self.notes]})

    def with_section(self, section: Section) -> Self:
        """It takes the place of one that has its key."""
        sections = {each.key: each for each in (*self.sections, section)}
        order = [*FIRST_SECTIONS, *(key for key in sections if key not in LAST_SECTIONS), *LAST_SECTIONS]
        return self.model_copy(update={"sections": sorted(sections.values(), key=lambda each: order.index(each.key))})

    def with_sections(self) -> Self:
        """For one that was stored before reports had sections."""
        return self

    @property
    def further_sections(self) -> list[Section]:
        """Those that the narrative does not cover."""
        further = (each for each in self.sections if each.part not in self.own_parts or each.key in NEVER_NARRATED)
        return [each for each in further if each.numbers or each.findings]

    @property
    def comments(self) -> dict[str, str]:
        return {section.key: section.comment for section in self.sections if section.comment}

    def with_comments(self, comments: Mapping[str, str], offered: Mapping[str, Section]) -> Self:
        """A comment outlasts the rest of its section, since it may say why that is missing."""
        own = {section.key: section for section in self.sections}
        report = self.model_copy(
            update={"sections": [each.model_copy(update={"comment": ""}) for each in own.values()]}
        )
        for key, comment in comments.items():
            bare = Section(key=key, part="", title=TITLES.get(key) or key.replace("_", " ").capitalize())
            section = own.get(key) or offered.get(key, bare).without([key])
            report = report.with_section(section.model_copy(update={"comment": comment}))
        return report

    def lasting_keys(self) -> Collection[str]:
        """Those of sections and findings that mean the same in every version."""
        return [*TITLES, *(key for key in self.left_out or () if key.startswith(DISTANCE_KEY))]

    def undecided(self, left_out: Collection[str]) -> list[str]:
        """Asks about each finding that counts only once a reader accepts it, and that is not among these."""
        return []

    def leaving_out(self, keys: Collection[str]) -> Self:
        """Without those sections and findings, or anything derived from them."""
        whole = [section for section in self.sections if section.key in keys]
        gone = {*keys, *(finding.key for section in whole for finding in section.findings)}
        rest, numbers = self._without(gone), {number.key for section in whole for number in section.numbers}
        sections = (section.without(gone) for section in rest.sections)
        return rest.model_copy(
            update={
                "measurements": {key: value for key, value in rest.measurements.items() if key not in numbers},
                "margins": {key: margin for key, margin in rest.margins.items() if key not in numbers},
                "sections": [each for each in sections if each.numbers or each.findings],
                "distances": [each for each in rest.distances if each.key not in gone],
                "left_out": sorted(set(keys)),
            }
        )

    def _without(self, keys: Collection[str]) -> Self:
        """An exam's report removes what its own fields hold of these. With a section's key come its findings'."""
        return self

    def premises(self) -> dict[str, object]:
        """What it rests on or says, beside its numbers and reasons, each under the sentence that tells of a change."""
        # A comparison that is only worded otherwise is nothing new, so an exam gives its own premises for that.
        further = (each for each in self.further_sections if each.key != "comparison")
        return {"A section has changed.": [(each.numbers, each.findings) for each in further]}

    def signed(self, signature: Signature) -> Self:
        """The reader has looked at what needed review. What looking cannot mend still stands."""
        if self.status is not Status.REVIEW:
            return self.model_copy(update={"signature": signature})
        lasting = self._unanswerable_reasons()
        cleared = [reason for reason in self.reasons if reason not in (*lasting, *self.limitations)]
        return self.model_copy(
            update={
                "signature": signature,
                "status": Status.REVIEW if lasting else Status.OK,
                "reasons": lasting,
                "cleared_reasons": [*self.cleared_reasons, *cleared],
            }
        )

    def _unanswerable_reasons(self) -> list[str]:
        return []

    @property
    def impression_start(self) -> str:
        """What a reader's impression can start from. It has no numbers, so it cannot come to contradict any."""
        return ""

    def marked_wrong(self, by: str) -> Self:
        reasons = [f"{by} marked this result as wrong. {DO_NOT_USE}", *self.reasons]
        return self.model_copy(update={"status": Status.WRONG, "reasons": reasons})

    @property
    def is_readers(self) -> bool:
        """Whether a reader chose what it holds. An earlier release signed the automatic report as it was."""
        return self.left_out is not None

    @property
    def stated_limitations(self) -> list[str]:
        """Those that are not given as reasons any more."""
        return [each for each in self.limitations if each not in self.reasons]

    @property
    def is_told_in_sections(self) -> bool:
        """Then the narrative only says them again."""
        return self.is_readers and any(section.part in self.own_parts for section in self.sections)

    @property
    def verified_by(self) -> Signature | None:
        """A mark overrules a signature."""
        return None if self.status is Status.WRONG else self.signature

    @property
    def verdict(self) -> str:
        if self.signature and self.status is Status.OK:
            return "SIGNED"
        return {
            Status.OK: "Automatic checks passed",
            Status.REVIEW: "NEEDS REVIEW",
            Status.REJECTED: "NOT MEASURED",
            Status.WRONG: "MARKED AS WRONG",
        }[self.status]


class Moved(Report):
    """What a withdrawal says of a report whose study has been moved to another patient."""

    @property
    def verdict(self) -> str:
        return "WITHDRAWN"
