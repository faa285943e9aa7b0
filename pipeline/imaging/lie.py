"""How a heart lies in the patient, by its own shape, against what the header says of its images' directions.

A scanner takes its axes from the position that was typed in. If that is wrong, all of them are turned.
"""

from dataclasses import dataclass

import numpy as np

from pipeline.imaging.arrays import Values

# The usual directions from the base to the apex, and from the LV to the RV.
TO_APEX, TO_RV = np.array([0.62, -0.62, -0.48]), np.array([-0.68, -0.73, 0.07])
# A wrong position turns the two by 80 degrees or more, on average.
MAX_DEGREES = 50.0
_QUARTER_TURN = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])
# Each mends the header's directions: of a patient on their back, side or front, and then of one who went in feet first.
_POSITIONS = [np.linalg.matrix_power(_QUARTER_TURN, turns) for turns in range(4)]
_POSITIONS += [np.diag([-1, 1, -1]) @ turn for turn in _POSITIONS]
MIRROR_IMAGE = np.diag([-1, 1, 1])


@dataclass(frozen=True, eq=False)
class Lie:
    """Of a heart that does not lie as hearts do."""

    # Takes the header's directions to those in which it would.
    to_usual: Values

    @property
    def is_mirrored(self) -> bool:
        return bool(np.linalg.det(self.to_usual) < 0)


def odd_lie(to_apex: Values, is_apex_known: bool, to_rv: Values | None) -> Lie | None:
    """Takes unit vectors. Where the contours leave in doubt at which end the apex is, `to_apex` is the likelier."""

    def degrees(mend: Values, either_end: bool = False) -> float:
        along = mend @ to_apex @ TO_APEX
        cosines = [abs(along) if either_end else along, *([] if to_rv is None else [mend @ to_rv @ TO_RV])]
        return float(np.degrees(np.arccos(np.clip(cosines, -1, 1))).mean())

    if degrees(_POSITIONS[0], either_end=not is_apex_known) <= MAX_DEGREES:
        return None
    return Lie(min([*_POSITIONS, MIRROR_IMAGE], key=degrees))
