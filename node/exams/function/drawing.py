"""Settles on one stack, and has the networks contour it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dicom_io import values
from dicom_io.identity import Identity
from dicom_io.study.flow import flow_cines
from dicom_io.study.inventory import Inventory
from dicom_io.study.roles import AcquisitionRole
from dicom_io.study.stacks import Stack
from dicom_io.write.cine.stored import CineSource
from node.exams.correction import Correction
from node.exams.function import kept
from node.exams.function.choices import standing_of
from node.exams.function.contouring import Contoured, Segment, as_found, chosen_phases, contoured
from node.exams.function.selection import CineSelection, Option
from node.exams.function.stack import DrawnStack, NoStack
from node.exams.part import Request
from pipeline.cine.sectioned import SectionedReport
from pipeline.cine.segmented import AS_FOUND
from pipeline.errors import Rejection

# Another stack is a rival only if it has about as many slices as the one used.
RIVAL_SHARE = 0.75
# The first few slices of a stack may lie above the ventricles, and show no heart yet.
USUAL_SLICES = 8


@dataclass
class Choosing:
    """What has become of each stack so far."""

    selection: CineSelection
    unknown: frozenset[str] = frozenset()
    has_rival: bool = False
    refusals: list[str] = field(default_factory=list)
    left_out: list[tuple[Stack, str]] = field(default_factory=list)

    def leave_out(self, option: Option, reason: str) -> None:
        if option.stack:
            self.left_out.append((option.stack, reason))

    def using(self, used: Option, drawn: Contoured, found: Contoured | None = None) -> DrawnStack:
        cine, inventory = used.input, self.selection.inventory
        if self.has_rival and used.stack:
            several = f"The study holds several short-axis stacks. The one used is {used.stack.name}."
            cine.source.reasons.append(several)
        series = inventory.series_uses(used.stack, self.left_out) if inventory else self.selection.series
        found = None if found is drawn else found
        return DrawnStack(cine, drawn, found, series, self.unknown, used.stack, self.left_out, self._alternatives)

    def refused(self) -> NoStack:
        if (inventory := self.selection.inventory) is None:
            return NoStack(SectionedReport.rejected(self.refusals[0]), unknown=self.unknown)
        report = SectionedReport.rejected(self.refusals[0] if self.refusals else _why_no_stack(inventory))
        report.series, report.notes = inventory.series_uses(None, self.left_out), list(inventory.notes)
        stacks = [option.stack for option in self.selection.options if option.stack]
        unfinished = any(len(stack.loops) < USUAL_SLICES for stack in stacks) if stacks else inventory.unfinished
        files = [file for series in inventory.series.values() if series.cine_like for file in series.files]
        current = [file for file in files if file.patient not in inventory.superseded]
        identity = Identity.of(inventory.header_for(current or files, "the study")) if files else None
        further = _of_further_parts(inventory)
        has_no_cine = bool(further) and all(file.series_uid in further for file in files)
        source = _source_without_stack(inventory, [] if has_no_cine else report.reasons)
        return NoStack(report, identity, unfinished and not has_no_cine, self.unknown, self._alternatives, source)

    @property
    def _alternatives(self) -> dict[str, str]:
        stacks = (option.stack for option in self.selection.options if option.stack)
        return {stack.key: f"{stack.name}: {len(stack.loops)} slices" for stack in stacks}


def digest_for(correction: Correction) -> str:
    """A correction that chose another stack belongs to that stack from then on."""
    return correction.held_on or correction.digest


def draw(
    selection: CineSelection, corrections: Sequence[Correction], request: Request, segment: Segment
) -> DrawnStack | NoStack:
    """Headers cannot tell a short-axis cine from its look-alikes, so each stack is tried until one passes."""
    held_ids = request.previous.applied if request.previous else ()
    options, digests = selection.options, {digest_for(each) for each in corrections}
    bound = {digest: next((each for each in options if each.matches(digest)), None) for digest in digests}
    # A stored result has only the stack that it measured, and what was chosen on another may be part of it.
    held = {digest_for(each) for each in corrections if each.id in held_ids and selection.inventory is None}
    known = {digest for digest in digests if bound[digest] or digest in held}
    choosing = Choosing(selection, frozenset(digests - known))
    corrections = [each for each in corrections if digest_for(each) in known]
    standing, wanted = standing_of(corrections), bound[digest_for(corrections[-1])] if corrections else None
    keys = [each.changes["stack"] for each in corrections if each.pending and "stack" in each.changes]
    if keys:
        wanted = next((each for each in options if each.stack and each.stack.key == keys[-1]), None)
        if keys[-1] and not wanted:
            choosing.refusals.append("The stack that was chosen is not among the study's stacks.")
            return choosing.refused()
    used = None
    for option in sorted(options, key=lambda option: option is not wanted):
        if standing.choices.get("stack") and option is not wanted:
            choosing.leave_out(option, "a reader chose another stack")
        elif used and (choosing.has_rival or not _may_rival(option, used[0])):
            choosing.leave_out(option, "it is a derived copy" if _is_derived(option) else "another stack was used")
        else:
            try:
                earlier = kept.contoured_before(option.input, request)
                if used is None:
                    drawn = contoured(option.input.series, chosen_phases(standing), earlier, segment)
                    used = option, drawn, as_found(earlier)
                    continue
                contoured(option.input.series, AS_FOUND, earlier, segment)
                choosing.has_rival = True
                choosing.leave_out(option, "another short-axis stack was used")
            except Rejection as refusal:
                choosing.refusals.append(str(refusal))
                choosing.leave_out(option, refusal.as_clause)
                # A reader's changes must not slip onto another stack.
                if option is wanted:
                    break
    return choosing.using(*used) if used else choosing.refused()


def _is_derived(option: Option) -> bool:
    return option.stack is not None and option.stack.loops[0].first.contrast.derived


def _may_rival(other: Option, used: Option) -> bool:
    if other.stack is None or used.stack is None or (_is_derived(other) and not _is_derived(used)):
        return False
    return len(other.stack.loops) >= RIVAL_SHARE * len(used.stack.loops)


def _of_further_parts(inventory: Inventory) -> set[str]:
    """The series that are flow, late enhancement or maps. A flow's magnitude may look like any cine."""
    flow = flow_cines(inventory)
    groups = [each.frames for each in inventory.acquisitions if each.role is not AcquisitionRole.OTHER]
    groups += [each.frames for each in flow.cines] + [each.frames for each in flow.passed_over]
    return {frame.series_uid for frames in groups for frame in frames}


def _source_without_stack(inventory: Inventory, reasons: list[str]) -> CineSource | None:
    files = [file for each in inventory.acquisitions if each.frames or each.stack for file in each.files]
    if not (current := [file for file in files if file.patient not in inventory.superseded]):
        return None
    header = inventory.header_for(current, "the study")
    return CineSource(
        identity=Identity.of(header),
        height=values.number(header, "PatientSize"),
        weight=values.number(header, "PatientWeight"),
        reasons=reasons,
        notes=list(inventory.notes),
    )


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
