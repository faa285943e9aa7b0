"""The colours of the maps and of their regions, in the reading room and on the report's pages."""

from pipeline.imaging.colours import EMBER, LAGOON, ColourScale
from pipeline.maps.kinds import BLOOD, LIVER, SEPTUM, WALL
from pipeline.maps.summary import Kind

# Muscle lies near the middle of each, where a change of colour shows most.
_RANGES = {Kind.NATIVE_T1: (400, 1900), Kind.POST_T1: (200, 900), Kind.T2: (0, 120), Kind.T2_STAR: (0, 60)}
_INKS = {SEPTUM: "#f0e442", WALL: "#56b4e9", BLOOD: "#2fd6a3", LIVER: "#e66100"}
ADDED_INK = "#f29bd2"


def scale_for(kind: Kind | None) -> ColourScale:
    """With no kind it is of T1, and spans all that a phantom may hold."""
    low, high = _RANGES[kind] if kind else (0, 2000)
    digits = kind.quantity.digits if kind else 0
    return ColourScale(stops=LAGOON if digits else EMBER, low=low, high=high, unit="ms", decimals=digits, blank=0)


def ink_for(label: str) -> str:
    return _INKS.get(label, ADDED_INK)
