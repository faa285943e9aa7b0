"""The cine pipeline from top to bottom: `segment` needs the networks, and `quantify` needs only contours."""

from dataclasses import dataclass, field, replace

from pipeline.body import Body
from pipeline.cine.long_axis.quantify import NO_VIEWS, LongAxisFindings
from pipeline.cine.measurement.margins import margins_for
from pipeline.cine.measurement.measure import Measurements, measure
from pipeline.cine.models import Models, Standards
from pipeline.cine.quality.checks import Quality, check_quality
from pipeline.cine.quality.ends import UNKNOWN_EXTENT, Extent
from pipeline.cine.quality.lookalikes import refuse_by_anatomy, refuse_by_images
from pipeline.cine.quality.physiology import without_impossible
from pipeline.cine.result import Diagnosis
from pipeline.cine.segmentation.righting import segment_righted
from pipeline.cine.segmented import AS_FOUND, ChosenPhases, Segmented
from pipeline.cine.strain.measure import measure_strain
from pipeline.cine.strain.summary import StrainSummary
from pipeline.errors import Rejection
from pipeline.imaging.contours import Phase
from pipeline.imaging.series import ImageSeries
from pipeline.report.model import Software


@dataclass(frozen=True)
class Findings:
    segmented: Segmented
    measurements: Measurements
    quality: Quality
    diagnosis: Diagnosis | None
    software: Software
    margins: dict[str, tuple[float, float]] = field(default_factory=dict)
    long_axis: LongAxisFindings = field(default_factory=LongAxisFindings)
    strain: StrainSummary | None = None


def segment(cine: ImageSeries, models: Models, chosen: ChosenPhases = AS_FOUND) -> Segmented:
    """Raises Rejection for anything but a short-axis cine of a heart."""
    refuse_by_images(cine)
    segmented = segment_righted(cine, lambda shown: models.segmenter.segment(shown, chosen))
    refuse_by_anatomy(cine, segmented)
    return replace(segmented, software=Software(bundle=models.manifest.identity, backend=models.backend))


def quantify(
    cine: ImageSeries,
    segmented: Segmented,
    body: Body,
    standards: Standards,
    long_axis: LongAxisFindings = NO_VIEWS,
    extent: Extent = UNKNOWN_EXTENT,
) -> Findings:
    """Measures the contours exactly as they are, checks them, and names the closest pattern."""
    if not segmented.contours.lv_slices(Phase.ED):
        raise Rejection("The contours hold no LV cavity at end-diastole.")
    strain = measure_strain(cine, segmented)
    measurements = measure(cine, segmented.contours, body, segmented.cycle, long_axis.values | strain.values)
    quality = check_quality(cine, segmented, measurements, standards.manifest.quality, long_axis.ends, extent)
    measurements = without_impossible(measurements)
    classifier = standards.classifier
    diagnosis = classifier.diagnose(measurements) if classifier and quality.supports_diagnosis else None
    software = segmented.software or Software(bundle=standards.manifest.identity)
    margins = margins_for(measurements, standards.manifest.margins)
    return Findings(segmented, measurements, quality, diagnosis, software, margins, long_axis, strain.summary)
