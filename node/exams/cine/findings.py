"""From a drawing to a stored result."""

from collections.abc import Sequence
from dataclasses import replace

from dicom_io.identity import Identity
from dicom_io.pixel_history import PixelHistory
from dicom_io.study.inventory import Inventory
from dicom_io.write.cine.stored import CineSource, StoredCine
from node.exams.cine import kept
from node.exams.cine.cases import keep_traced
from node.exams.cine.changes import Standing, lapse_reason
from node.exams.cine.drawing import Drawing, chosen_phases
from node.exams.cine.selection import CineInput
from node.exams.interface import Examination, Request
from pipeline.body import Body
from pipeline.cine.analysis import quantify
from pipeline.cine.interpret import Person, Site, automatic_measurements, interpret
from pipeline.cine.long_axis.view import View
from pipeline.cine.models import Standards
from pipeline.cine.pages.images import ReportImages
from pipeline.cine.quality.physiology import impossible_contours
from pipeline.cine.result import CineReport
from pipeline.cine.segmented import Segmented
from pipeline.errors import Rejection

# The first few slices of a stack may lie above the ventricles, and show no heart yet.
USUAL_SLICES = 8


def result_for(
    cine: CineInput,
    segmented: Segmented,
    standing: Standing,
    standards: Standards,
    site: Site,
    reasons: Sequence[str] = (),
    views: Sequence[View] = (),
) -> CineReport:
    """Every cine result is made here, whoever drew its contours. Raises Rejection for changes that cannot be right."""
    source, changes = cine.source, standing.changes
    if standing.moves_contours and (fault := next(impossible_contours(segmented.contours), None)):
        raise Rejection(fault)
    body = Body.from_recorded(changes.height_cm or source.height, changes.weight_kg or source.weight)
    if body.notes and any(edit.pending for key, edit in standing.made_by.items() if key in ("height_cm", "weight_kg")):
        height, weight = (
            Body.from_recorded(changes.height_cm or source.height, None).height_cm,
            changes.weight_kg or source.weight,
        )
        if height and weight:
            raise Rejection(f"A weight of {weight:g} kg does not fit a height of {height:g} cm.")
    sex = changes.sex or source.identity.sex
    person = Person(sex if sex in ("M", "F") else None, source.identity.age_years, source.identity.age_doubt)
    findings = quantify(cine.series, segmented, body, standards, traced(views, standing))
    findings = replace(
        findings, quality=findings.quality.with_reasons(*source.reasons, *reasons, *standing.views.lapses)
    )
    result = interpret(findings, cine.series, body, person, site)
    result.notes = [*standing.notes, *source.notes, *result.notes]
    result.corrections = standing.notes
    return result


def traced(views: Sequence[View], standing: Standing) -> tuple[View, ...]:
    return tuple(view.traced(standing.tracings.get(view.digest, ())) for view in views)


def examination_of(drawing: Drawing, request: Request, standards: Standards, site: Site) -> Examination:
    selection, used, automatic, segmented = drawing.selection, drawing.used, drawing.automatic, drawing.corrected
    if used is None or automatic is None or segmented is None:
        return _refused(drawing, request, drawing.refusals)
    series, source = used.input.series, used.input.source.model_copy()
    if drawing.has_rival and used.stack:
        source.reasons = [
            *source.reasons,
            f"The study holds several short-axis stacks. The one used is {used.stack.name}.",
        ]
    source.placement, source.times, source.drawn_by = (
        series.geometry.placement,
        series.times,
        segmented.contours.drawn_by,
    )
    source.images = [source.frames[phase] for phase in segmented.contours.phases] if source.frames else []
    source.history = PixelHistory.worst([source.history, drawing.views.history])
    views = traced(drawing.views.drawn, drawing.standing)
    lapses = [lapse_reason(drawing.lapsed)] if drawing.lapsed else []
    try:
        result = result_for(CineInput(series, source), segmented, drawing.standing, standards, site, lapses, views)
    except Rejection as refusal:
        return _refused(drawing, request, [str(refusal)])
    result.automatic_measurements = automatic_measurements(series, segmented)
    result.notes += drawing.views.notes
    inventory, uses = selection.inventory, drawing.views.uses
    result.series = inventory.series_uses(used.stack, drawing.left_out, uses) if inventory else selection.series

    stored, previous = StoredCine(result, source, ReportImages.of(series, segmented), views), request.previous
    same_images = previous is not None and used.input.matches(previous.images)
    stored.save(request.folder, previous.folder if previous else None)
    keep_traced(request.folder, {view.kind.value: (view.series, view.tracings) for view in views})
    kept.keep_series(request.folder, series, previous.folder if previous and same_images else None)
    kept.keep_automatic(request.folder, automatic, chosen_phases(drawing.standing.changes))
    changes = drawing.standing.changes.model_dump(exclude_none=True)
    if used.stack and "stack" in changes:
        # The key is a UID, and the PACS may have changed those since.
        changes["stack"] = used.stack.key
    return Examination(
        result,
        source.identity,
        kept.basis_of(stored, used.input.fingerprint),
        same_images=same_images,
        same_views=drawing.views.same,
        applied=tuple(sorted((*(edit.id for edit in drawing.edits), *drawing.standing.views.ids))),
        changes=changes,
        looks_unfinished=not result.volumes_complete
        or bool(series.times.patched_slices or series.times.beside_dropped),
        alternatives=_alternatives(drawing),
    )


def _alternatives(drawing: Drawing) -> dict[str, str]:
    stacks = (option.stack for option in drawing.selection.options if option.stack)
    return {stack.key: f"{stack.name}: {len(stack.loops)} slices" for stack in stacks}


def _refused(drawing: Drawing, request: Request, refusals: Sequence[str]) -> Examination:
    applied = tuple(edit.id for edit in drawing.edits)
    if (inventory := drawing.selection.inventory) is None:
        return Examination(CineReport.rejected(refusals[0]), applied=applied)
    result = CineReport.rejected(refusals[0] if refusals else _why_no_stack(inventory))
    result.series, result.notes = inventory.series_uses(None, drawing.left_out), list(inventory.notes)
    if drawing.lapsed:
        result.reasons.append(lapse_reason(drawing.lapsed))
    result.reasons += drawing.standing.views.lapses
    stacks = [option.stack for option in drawing.selection.options if option.stack]
    unfinished = any(len(stack.loops) < USUAL_SLICES for stack in stacks) if stacks else inventory.unfinished
    examined = Examination(result, applied=applied, looks_unfinished=unfinished, alternatives=_alternatives(drawing))
    # What looks like a cine gets an answer, so that the reader knows why there are no numbers.
    files = [file for series in inventory.series.values() if series.cine_like for file in series.files]
    if not files:
        return examined
    current = [file for file in files if file.patient not in inventory.superseded]
    identity = Identity.of(inventory.header_for(current or files, "the study"))
    stored = StoredCine(result, CineSource(identity=identity), None)
    stored.save(request.folder)
    basis = kept.basis_of(stored, None)
    same_images = request.previous is not None and request.previous.images == basis.images
    return replace(examined, identity=identity, basis=basis, same_images=same_images)


def _why_no_stack(inventory: Inventory) -> str:
    if not inventory.series:
        return inventory.notes[0] if inventory.notes else "No DICOM file was found."
    if inventory.scattered:
        return (
            "Every image has a Study Instance UID of its own, as when files are anonymised one at a time, so they "
            "cannot be put together. Anonymise the study as a whole."
        )
    likeliest = max(inventory.series.values(), key=lambda series: (series.cine_like, len(series.files)))
    if inventory.is_lone_image:
        return (
            "The study holds a single image of a cine. The others were not sent, or each has a Study Instance UID of "
            "its own, as when files are anonymised one at a time."
        )
    cause = likeliest.reasons.most_common(1)[0][0]
    return f"The study holds no usable short-axis cine stack. Its likeliest series was left out because {cause}."
