"""Which masks the checks on supplied contours refuse, of ACDC's training hearts: as drawn, spoilt, and edited."""

import sys

from pipeline.cine.labelled.folders import read_labelled_cases
from pipeline.cine.quality.fit import misfit
from pipeline.errors import Rejection
from pipeline.imaging.label_order import OUR_ORDER
from tests.support import needs
from tests.support.edited_masks import HONEST, SPOILT


def refusal(case, phase, labels):
    try:
        OUR_ORDER.applied(labels, "the mask")
    except Rejection as fault:
        return str(fault)
    return misfit(labels, case.cine.pixels, case.cine.geometry, [phase], [(1 - phase, "the other phase")])


def main(wanted):
    cases = read_labelled_cases(needs.data("acdc", "training"))
    forms = {name: (change, None) for name, change in HONEST.items()} | SPOILT
    for name, (change, cause) in forms.items():
        if wanted and name not in wanted:
            continue
        reasons = [[refusal(case, phase, change(case.masks[phase])) for phase in (0, 1)] for case in cases]
        masks = [reason for pair in reasons for reason in pair if reason]
        hearts = sum(map(any, reasons))
        named = f", {sum(cause in reason for reason in masks)} with the true cause" if cause else ""
        print(
            f"{name}: {len(masks)} of {2 * len(cases)} masks refused{named}; {hearts} hearts",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:])
