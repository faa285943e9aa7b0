"""What every page of one report says about itself."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from pipeline.about import NOTICE
from pipeline.report.blocks import Picture, Text
from pipeline.report.model import Report, Status

# A line of the head that has more letters than this is set smaller, so that it is whole and leaves room for the page.
LETTERS_AT_FULL_SIZE = 300


class Paper(Enum):
    """By Typst's names."""

    A4 = "a4"
    LETTER = "us-letter"


@dataclass(frozen=True)
class Edition:
    result: Report
    version: int = 1
    synthetic: bool = False
    # The version that it replaces, if any.
    replaced: int = 0
    replaced_by: int | None = None

    @property
    def verdict(self) -> str:
        return "REPLACED" if self.replaced_by else self.result.verdict

    @property
    def passed(self) -> bool:
        return self.result.status is Status.OK and not self.replaced_by

    def standing(self, with_reason: bool) -> list[Text]:
        """The lines under the title."""
        result, lines = self.result, []
        if self.replaced_by:
            lines.append((f"Version {self.replaced_by} has replaced this report. Do not use it.", "alert"))
        if result.reasons and with_reason:
            more = f" ({len(result.reasons) - 1} more on the summary page)" if len(result.reasons) > 1 else ""
            lines.append((result.reasons[0] + more, "alert"))
        if result.signature:
            lines.append((result.signature.words, "ink"))
        if self.replaced:
            lines.append((f"Version {self.version}, which replaces version {self.replaced}", "alert"))
        if self.synthetic:
            lines.append(("SYNTHETIC PHANTOM, not a patient", "alert"))
        return [Text(words, size_in_head(words, 18), ink, align="center") for words, ink in lines]

    @property
    def foot(self) -> str:
        result, software = self.result, self.result.software
        made_by = f"{software.name} {software.version}" + (f", bundle {software.bundle}" if software.bundle else "")
        if result.status is Status.WRONG:
            standing = "Withdrawn."
        elif self.replaced_by:
            standing = "Replaced."
        else:
            standing = "Verified by a reader." if result.signature else "Preliminary and unverified."
        return f"{NOTICE}  {standing}  {made_by}."


@dataclass(frozen=True)
class Letterhead:
    """What paper has and a screen has not."""

    paper: Paper
    title: str
    # The first line stands beside the page's number.
    banner: Sequence[Text]
    # The site's own lines and picture, which only the first sheet has.
    site: Sequence[Text] = ()
    logo: Picture | None = None


def size_in_head(words: str, usual: float) -> float:
    return usual * math.sqrt(LETTERS_AT_FULL_SIZE / max(len(words), LETTERS_AT_FULL_SIZE))
