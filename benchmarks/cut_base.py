"""What becomes of ACDC's training hearts without the LV's first two slices, as research files and as DICOM."""

from collections import Counter
from dataclasses import replace

from pipeline.cine.analysis import segment
from pipeline.cine.labelled.folders import read_labelled_cases
from pipeline.cine.measurement.measure import measure_volumes
from pipeline.cine.models import load_models
from pipeline.cine.quality.checks import check_quality, doubts_coverage
from pipeline.cine.quality.ends import Extent
from pipeline.errors import Rejection
from pipeline.imaging.contours import Contours, Phase
from pipeline.inference.selection import Choice
from tests.support import needs

LOST_SLICES = 2
SOURCES = {"a research file": Extent(), "DICOM, with no long-axis view": Extent(is_as_scanned=True)}


def without_base(case):
    truth = Contours(case.cine.geometry, case.masks)
    base = truth.lv_slices(Phase.ED)[0]
    kept = list(range(base + LOST_SLICES, case.masks.shape[1]) if truth.base_first else range(base + 1 - LOST_SLICES))
    return replace(case.cine, pixels=case.cine.pixels[:, kept], geometry=case.cine.geometry.only(kept))


def outcome(quality):
    if not quality.complete:
        return "incomplete"
    if any(map(doubts_coverage, quality.reasons)):
        return "asked about the base"
    return "in review for another reason" if quality.reasons else "ok"


def main():
    models, counts = load_models(None, Choice()), {source: Counter() for source in SOURCES}
    for case in read_labelled_cases(needs.data("acdc", "training")):
        cine = without_base(case)
        try:
            segmented = segment(cine, models)
        except Rejection:
            segmented = None
        for source, extent in SOURCES.items():
            volumes = segmented and measure_volumes(segmented.contours)
            quality = segmented and check_quality(cine, segmented, volumes, models.manifest.quality, extent=extent)
            counts[source][outcome(quality) if quality else "rejected"] += 1
    for source, counted in counts.items():
        print(f"As {source}: {', '.join(f'{count} {name}' for name, count in counted.most_common())}")


if __name__ == "__main__":
    main()
