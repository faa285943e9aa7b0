"""What a reader can choose of the maps, by the keys of a draft."""

from collections.abc import Iterable, Mapping

from node.exams.correction import Correction, Standing
from node.exams.part import digest_of
from pipeline.maps.wording import MAPS as MAPS

INDEX_FILE = "maps.json"
HAEMATOCRIT = f"{MAPS}.haematocrit"
# Of one map. An acceptance holds a digest of the regions that were seen, and counts only while those stand.
ACCEPTED, LEFT_OUT, LEVEL, CONTRAST = OF_A_MAP = ("accepted", "left_out", "level", "contrast")
# In a correction's changes: a digest of all the maps that its author had before them.
AMONG = "among"
_WORDS = {
    "haematocrit": "entered the haematocrit",
    ACCEPTED: "judged the regions of the maps",
    LEFT_OUT: "judged the regions of the maps",
    LEVEL: "named the level of a map",
    CONTRAST: "said whether a map is before or after contrast",
}
REDREW = "redrew regions of the maps"


def key_of(digest: str, what: str) -> str:
    return f"{MAPS}.{digest[:16]}.{what}"


def as_seen(digest: str, outlines: Mapping[str, object]) -> str:
    return digest_of([digest, *sorted(outlines.items())])[:16]


def standing_of(corrections: Iterable[Correction]) -> Standing:
    corrections = list(corrections)
    return Standing.of(corrections, {key for each in corrections for key in each.changes if key.startswith(f"{MAPS}.")})


def words_for(key: str) -> str:
    """They hold no value, since the report that credits them may leave that out."""
    return _WORDS[key.rpartition(".")[2]]


def in_words(correction: Correction) -> list[str]:
    chosen = [words_for(key) for key in correction.changes if key != AMONG]
    return list(dict.fromkeys([*([REDREW] if correction.annotations else []), *chosen]))
