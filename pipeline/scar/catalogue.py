"""Every measurement of late enhancement, defined once."""

from pipeline.catalogue import PRIVATE_SCHEME, Concept, Measurement, Unit
from pipeline.cine.measurement.wall import SEGMENTS
from pipeline.cine.motion.summary import NUMBERS

SEGMENT_NAMES = dict(zip(NUMBERS, (*SEGMENTS, "apex"), strict=True))
SHARE, MASS, WALL_MASS = "scar_pct", "scar_g", "scar_wall_g"
NO_REFLOW_SHARE, NO_REFLOW_MASS = NO_REFLOW = "no_reflow_pct", "no_reflow_g"
EXTENTS = {number: f"segment_{number:02d}_scar_pct" for number in NUMBERS}
TRANSMURALITIES = {number: f"segment_{number:02d}_transmurality_pct" for number in NUMBERS}
TOTALS = (SHARE, MASS, *NO_REFLOW, WALL_MASS)

CATALOGUE: dict[str, Measurement] = {}


def _define(key: str, code: str, name: str, short: str, formula: str, digits: int = 1) -> None:
    unit = Unit.G if key.endswith("_g") else Unit.PERCENT
    CATALOGUE[key] = Measurement(key, name, short, unit, digits, formula, Concept(PRIVATE_SCHEME, code))


_define(SHARE, "SCAR-PCT", "Scar, as a share of the LV wall", "Scar share", "Scar with no-reflow / wall, by volume")
_define(MASS, "SCAR-G", "Scar mass", "Scar mass", "1.05 g/mL × the volume of scar with no-reflow")
_define(NO_REFLOW_SHARE, "NO-REFLOW-PCT", "No-reflow, as a share of the LV wall", "No-reflow share", "No-reflow / wall")
_define(NO_REFLOW_MASS, "NO-REFLOW-G", "No-reflow mass", "No-reflow mass", "1.05 g/mL × the volume of no-reflow")
_define(WALL_MASS, "SCAR-WALL-G", "LV wall mass on late enhancement", "Wall mass", "1.05 g/mL × the wall's volume")
for _number, _name in SEGMENT_NAMES.items():
    _define(
        EXTENTS[_number],
        f"SCAR-EXTENT-{_number:02d}",
        f"Scar extent, {_name}",
        f"Scar, segment {_number}",
        "Scar / wall in the segment, by volume",
        digits=0,
    )
    _define(
        TRANSMURALITIES[_number],
        f"SCAR-DEPTH-{_number:02d}",
        f"Scar transmurality, {_name}",
        f"Transmurality, segment {_number}",
        "Scar's mean share of the wall's thickness, where the segment has scar",
        digits=0,
    )
