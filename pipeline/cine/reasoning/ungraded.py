"""The narrative on strain, the long axis and the atria. It grades none of them, for want of reference ranges."""

from pipeline.cine.result import CineReport
from pipeline.cine.wording import LONG_AXIS_HEADLINE, READER_HEADLINE, STRAIN_HEADLINE, listed, quoted_all

OPENINGS = {
    "Global strain measures": STRAIN_HEADLINE,
    "The long-axis views give": LONG_AXIS_HEADLINE,
    "A reader's tracings give": READER_HEADLINE,
}


def ungraded_sentences(result: CineReport) -> list[str]:
    return [
        f"{opening} {listed(quotes)}." for opening, keys in OPENINGS.items() if (quotes := quoted_all(result, keys))
    ]
