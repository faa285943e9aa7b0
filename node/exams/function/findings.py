"""From a drawn stack and its corrections to what the report says of it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from dicom_io.pixel_history import PixelHistory
from dicom_io.write.cine.stored import CineSource, StoredCine
from node.exams.correction import Correction, Standing, joined
from node.exams.function import kept
from node.exams.function.borders import corrected, credits_for
from node.exams.function.choices import CONTOURS, COVERAGE, OF_THE_BODY, OF_THE_IMAGES, in_words, scores_in, standing_of
from node.exams.function.drawing import digest_for
from node.exams.function.files import FUNCTION, NO_STACK_FILE
from node.exams.function.selection import CineInput, partial_digest
from node.exams.function.stack import DrawnStack, NoStack
from node.exams.part import Examination, Findings, digest_of
from node.exams.subject import Given
from pipeline.body import Body
from pipeline.cine.analysis import quantify
from pipeline.cine.interpret import Person, Site, automatic_measurements, interpret
from pipeline.cine.long_axis.quantify import NO_VIEWS, LongAxisFindings
from pipeline.cine.models import Standards
from pipeline.cine.pages.images import ReportImages
from pipeline.cine.partial import without_stack
from pipeline.cine.quality.coverage import holes
from pipeline.cine.quality.ends import Coverage, Extent
from pipeline.cine.quality.physiology import impossible_contours
from pipeline.cine.result import CineReport
from pipeline.cine.sectioned import SectionedReport
from pipeline.cine.segmented import Segmented
from pipeline.errors import Rejection
from pipeline.imaging.contours import Contours
from pipeline.imaging.series import ImageSeries

# The headers' word on the patient's size and heart rate shows in these.
FROM_HEADERS = ("bsa_m2", "bmi_kg_m2", "heart_rate_bpm")


class Beside(Protocol):
    """The long-axis part's findings. They place the valve, and so say whether the stack covers the heart."""

    measured: LongAxisFindings
    history: PixelHistory


@dataclass(frozen=True, kw_only=True)
class FunctionFindings(Findings):
    report: CineReport
    source: CineSource | None = None
    # These two are None if nothing was measured.
    stack: DrawnStack | None = None
    segmented: Segmented | None = None
    same_images: bool = False
    only_rendered: bool = False

    def store(self, folder: Path, previous: Path | None) -> None:
        images = None
        if self.stack and self.segmented:
            images = ReportImages.of(self.stack.cine.series, self.segmented)
            if not self.only_rendered:
                kept.keep_stack(self.stack, folder, previous if self.same_images else None)
        if self.report.partial:
            (folder / NO_STACK_FILE).touch()
        if self.source:
            StoredCine(self.report, self.source, images).save(folder)


def own_corrections(drawing: DrawnStack | NoStack, examination: Examination) -> list[Correction]:
    return [each for each in examination.corrections(FUNCTION) if digest_for(each) not in drawing.unknown]


def standing_on(stack: DrawnStack, examination: Examination) -> Standing:
    return standing_of(own_corrections(stack, examination), stack.cine.digest)


def corrected_contours(stack: DrawnStack, examination: Examination) -> Segmented:
    return corrected(stack.contoured.segmented, standing_on(stack, examination))


def findings_of(
    drawing: DrawnStack | NoStack, examination: Examination, standards: Standards, site: Site
) -> FunctionFindings:
    every, own = examination.corrections(FUNCTION), own_corrections(drawing, examination)
    # Whoever corrects a result has read what lapsed before it.
    who = joined(each.author for each in (every[every.index(own[-1]) + 1 :] if own else every))
    lapse = f"The corrections by {who} have lapsed, because the pixels or the geometry of the images have changed."
    try:
        found = _refused(drawing) if isinstance(drawing, NoStack) else _measured(drawing, examination, standards, site)
    except Rejection as refusal:
        assert isinstance(drawing, DrawnStack)
        found = _refused(_unmeasured(drawing, str(refusal)))
    applied = tuple(each.id for each in own)
    found = replace(found, applied=applied, lapses=(lapse,) if who else (), alternatives=drawing.alternatives)
    # A reader's change that loses the stack is refused, whatever else the study holds.
    if isinstance(drawing, NoStack) and drawing.source and not own:
        return replace(found, beside_others=_beside_others(found, drawing.source))
    return found


def _beside_others(refused: FunctionFindings, source: CineSource) -> FunctionFindings:
    report = without_stack(source.reasons, source.notes, refused.report.series)
    return replace(refused, report=report, source=source, identity=source.identity, facts=_facts(report, source))


def _measured(stack: DrawnStack, examination: Examination, standards: Standards, site: Site) -> FunctionFindings:
    """Raises Rejection for contours that cannot be right."""
    cine, standing, previous = stack.cine, standing_on(stack, examination), examination.request.previous
    series, segmented = cine.series, corrected(stack.contoured.segmented, standing)
    is_moved = standing.annotations or standing.choices.keys() & {"ed_phase", "es_phase", "left_out_slices"}
    if is_moved and (fault := next(impossible_contours(segmented.contours), None)):
        raise Rejection(fault)
    beside: Beside | None = examination.findings("long_axis")
    long_axis, given = beside.measured if beside else NO_VIEWS, examination.request.subject
    report = _report(cine, segmented, standing.choices, given, long_axis, standards, site)
    report.series = list(stack.series)
    contours = segmented.contours
    placed = {"placement": series.geometry.placement, "times": series.times, "drawn_by": contours.drawn_by}
    source = cine.source.model_copy(update=placed)
    source.images = [source.frames[phase] for phase in contours.phases] if source.frames else []
    source.history = PixelHistory.worst([source.history, *([beside.history] if beside else [])])
    redrawn = credits_for(stack.contoured.segmented.contours, contours, standing, cine.digest)
    chosen = {key: standing.choices[key] for key in (*OF_THE_IMAGES, *OF_THE_BODY) if key in standing.choices}
    changes = chosen | ({CONTOURS: joined(words for _, words in redrawn)} if redrawn else {})
    if stack.stack and "stack" in changes:
        # The key is a UID, and the PACS may have changed those since.
        changes["stack"] = stack.stack.key
    same_images = previous is not None and cine.matches(previous.digest)
    return FunctionFindings(
        report=report,
        source=source,
        stack=stack,
        segmented=segmented,
        same_images=same_images,
        only_rendered=examination.request.only_rendered,
        series=(cine.digest,),
        known_as=previous.digest if previous and same_images else None,
        contours=(contours.digest(),),
        facts=_facts(report, source),
        changes=changes,
        credits=(
            *((standing.made_by[key].author, in_words(key, value)) for key, value in chosen.items()),
            *((author, in_words(CONTOURS, words)) for author, words in redrawn),
        ),
        identity=source.identity,
        looks_unfinished=_may_lack_slices(report, contours)
        or bool(series.times.patched_slices or series.times.beside_dropped),
    )


def _may_lack_slices(report: CineReport, contours: Contours) -> bool:
    """No further image would fill a hole in the contours."""
    return not (report.volumes_complete or set(report.lasting_reasons) <= set(holes(contours)))


def _report(
    cine: CineInput,
    segmented: Segmented,
    choices: dict[str, Any],
    given: Given,
    long_axis: LongAxisFindings,
    standards: Standards,
    site: Site,
) -> CineReport:
    source, identity = cine.source, cine.source.identity
    known = given.values | choices
    body = Body.from_recorded(known.get("height_cm", source.height), known.get("weight_kg", source.weight))
    sex, age = known.get("sex", identity.sex), given.age_years or identity.age_years
    person = Person(sex if sex in ("M", "F") else None, age, None if given.age_years else identity.age_doubt)
    size = Body.from_recorded(source.height, source.weight)
    recorded = Given(identity.sex or None, identity.age_years, size.height_cm, size.weight_kg)
    judged = Coverage(choices[COVERAGE]) if COVERAGE in choices else None
    extent = Extent(is_as_scanned=bool(source.frames), judged=judged)
    findings = quantify(cine.series, segmented, body, standards, long_axis, extent)
    findings = replace(findings, quality=findings.quality.with_limitations(*source.reasons))
    report = interpret(findings, cine.series, body, person, site, scores_in(choices))
    report.notes = [*source.notes, *given.notes(recorded), *report.notes]
    report.automatic_measurements = automatic_measurements(segmented)
    return report


def _unmeasured(stack: DrawnStack, reason: str) -> NoStack:
    report = SectionedReport.rejected(reason)
    report.series = [each.model_copy(update={"used": False}) for each in stack.series]
    # A research file or a stored result has no reader in a PACS who waits for an answer.
    return NoStack(report, stack.cine.source.identity if stack.stack else None)


def _refused(drawing: NoStack) -> FunctionFindings:
    report, identity = drawing.report, drawing.identity
    found = FunctionFindings(report=report, identity=identity, looks_unfinished=drawing.looks_unfinished)
    if identity is None:
        return found
    source, digest = CineSource(identity=identity), (digest_of(report.reasons),)
    return replace(found, source=source, series=digest, contours=digest, facts=_facts(report, source))


def _facts(report: CineReport, source: CineSource) -> tuple[object, ...]:
    interval = report.stack and report.stack.frame_interval_ms
    headers = [source.identity.as_filed, *map(report.measurements.get, FROM_HEADERS), interval]
    return (*headers, *(image.sop_uid for phase in source.images for image in phase), *source.reasons)


def stored_findings(folder: Path) -> Findings:
    """Without the whole series, its ED and ES images stand for it."""
    stored = StoredCine.load(folder)
    digest = contours = digest_of(stored.result.reasons)
    if images := stored.views:
        digest = partial_digest(ImageSeries(images.images, images.geometry), images.contours.phases)
        contours = images.contours.digest()
    return Findings(series=(digest,), contours=(contours,), facts=_facts(stored.result, stored.source))
