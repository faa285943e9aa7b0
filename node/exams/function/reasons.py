"""Where each reason for review leads the reader, and the mend that it offers."""

import re

from node.exams.editor import Remark
from node.exams.function.borders import VENTRICLES
from node.exams.function.choices import COVERAGE
from node.exams.gestures import Mend, Step
from pipeline.cine.long_axis.misplaced import mends_in
from pipeline.cine.quality.checks import doubts_coverage
from pipeline.cine.quality.ends import Coverage
from pipeline.cine.wording import listed
from pipeline.imaging.contours import Contours, Phase

PHASES = {words: phase for phase in Phase for words in (phase.words, phase.name)}
IS_WHOLE = Mend(words="I have looked: the stack is whole", sets={COVERAGE: Coverage.WHOLE.value})


def place_of(reason: str, contours: Contours) -> Remark:
    """Reasons are sentences, in stored results too, so the image that one names is read from its words."""
    slice_number = re.search(r"\bslices? (\d+)", reason, re.IGNORECASE)
    phase_number = re.search(r"\bphase (\d+)", reason)
    named = re.search(rf"\bat ({'|'.join(PHASES)})\b", reason)
    phase = contours.phases[PHASES[named[1]]] + 1 if named else None
    if phase_number and not named:
        phase = int(phase_number[1])
    # The first sentence is the one that weighs most.
    ventricle = re.search(r"\b[LR]V(?=\b|E[DSF])", reason.partition(". ")[0])
    label = VENTRICLES[ventricle[0]][0].value if ventricle else None
    mend = IS_WHOLE if doubts_coverage(reason) else _by_the_valve(reason, contours) or _rv_out(reason, contours)
    return Remark(reason, phase, int(slice_number[1]) if slice_number else None, label=label, mend=mend)


def _by_the_valve(reason: str, contours: Contours) -> Mend | None:
    steps, words = [], []
    for phase, numbers, take_in in mends_in(reason):
        steps += [Step(phase=contours.phases[phase] + 1, slice=each, group="LV", take_in=take_in) for each in numbers]
        slices = f"slice{'s' if numbers[1:] else ''} {', '.join(map(str, numbers))}"
        words.append(f"{'into' if take_in else 'out of'} {slices} at {phase.name}")
    return Mend(words=f"Take the LV {listed(words)}", steps=tuple(steps)) if steps else None


def _rv_out(reason: str, contours: Contours) -> Mend | None:
    if not (found := re.search(r"on slice (\d+) at ([\w-]+), which lies above the LV", reason)):
        return None
    number, phase = int(found[1]), PHASES[found[2]]
    step = Step(phase=contours.phases[phase] + 1, slice=number, group="RV", take_in=False)
    return Mend(words=f"Take the RV out of slice {number} at {phase.name}", steps=(step,))
