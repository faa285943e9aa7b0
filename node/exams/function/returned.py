"""Turns a SEG that someone edited on our ED or ES images into a correction."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from scipy import ndimage

from dicom_io.study.segs import Seg, SegmentName
from dicom_io.write.cine.report import SITES
from dicom_io.write.cine.stored import StoredCine
from node.exams.abilities import ReturnedTo
from node.exams.correction import Correction
from node.exams.function.borders import (
    VENTRICLES,
    Border,
    annotated,
    annotations_for,
    changed_images,
    corrected,
    describe_redrawing,
)
from node.exams.function.choices import CONTOURS, standing_of
from node.exams.function.files import FUNCTION
from node.exams.function.kept import contoured_in
from pipeline.cine.quality.fit import misfit
from pipeline.cine.segmented import Segmented
from pipeline.errors import Rejection
from pipeline.imaging.annotation import Annotation, Mask, Region
from pipeline.imaging.arrays import Floats, Labels
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.imaging.label_order import NAMES, ring_in

LEFT, RIGHT = {"lv", "left"}, {"rv", "right"}
MUSCLE = {"myo", "myocardium", "myocardial", "epi", "epicardium", "wall"}
# A label with any other word, such as "scar" or "atrium", is something else.
NEUTRAL = {"ventricle", "ventricular", "cavity", "blood", "pool", "bloodpool", "endo", "endocardium", "ed", "es", "of"}
COUNTED = "It has the contours of an earlier SEG or version, and those count once. Make the edit in the reading room."


def correction_from(seg: Seg, to: ReturnedTo, author: str) -> Correction | None:
    """None if it changes nothing. Only what its editor changed is taken, so later corrections elsewhere stand."""
    referred = {to.image_names[uid].partition("-")[0] for uid in seg.referenced_images & to.image_names.keys()}
    if referred - {phase.name.lower() for phase in Phase}:
        # The PACS returns every SEG that we send.
        if str(seg.header.get("SOPInstanceUID")) in {path.stem for each in to.folders for path in each.glob("*.dcm")}:
            return None
        raise Rejection("Only the ED and ES contours can be corrected by a SEG. Mend the rest in the reading room.")
    if len(referred) > 1:
        raise Rejection("It refers to both the ED and the ES images, and each needs a SEG of its own.")
    phase = Phase[referred.pop().upper()]
    if (edit := _edit_in(seg, to, phase)) is None:
        return None
    sent, edited = edit
    latest = StoredCine.load(to.latest_folder, with_long_axis=False).views
    if latest is None or to.digest is None:
        raise Rejection("The study's images have changed since those that it was drawn on.")
    if (number := sent.phases[phase]) not in latest.contours.phases:
        raise Rejection(f"It is drawn on phase {number + 1}, which is not ED or ES in the current result.")
    changed = list(_changed_borders(sent, edited, to.digest))
    if _has_counted(changed, to.history):
        raise Rejection(COUNTED)
    # A result that kept too little to be corrected is analysed again, and then takes these as they are.
    contoured = contoured_in(to.latest_folder, latest.geometry)
    automatic = contoured[0].segmented if contoured else Segmented(latest.contours)
    standing = standing_of([each for each in to.corrections if each.part == FUNCTION], to.digest)
    before = corrected(automatic, standing).contours
    after = replace(before, labels=annotated(before, before, changed)[0])
    if not (images := changed_images(before, after)):
        return None
    changes: dict[str, object] = {CONTOURS: f"{describe_redrawing(before, after)} ({seg.source})"}
    left_out = standing.choices.get("left_out_slices", [])
    if back_in := {index + 1 for _, index in images} & set(left_out):
        changes["left_out_slices"] = [each for each in left_out if each not in back_in] or None
    wanted = annotations_for(after, automatic.contours, images, to.digest)
    # The SEG's own masks are kept even where they are the networks' again, so that it is known if it comes back.
    annotations = {each.place: each for each in (*standing.news_in(wanted), *changed)}
    return Correction(FUNCTION, to.digest, author, changes, tuple(annotations.values()), seg.source)


def _edit_in(seg: Seg, to: ReturnedTo, phase: Phase) -> tuple[Contours, Contours] | None:
    """The contours that were sent, and the same as the SEG has them. None if it is one of ours, unchanged."""
    image_uids = [uid for uid, name in to.image_names.items() if name.startswith(f"{phase.name.lower()}-")]
    versions = [StoredCine.load(folder, with_long_axis=False) for folder in reversed(to.folders)]
    shown = [each.views.as_in(each.result) for each in versions if each.views]
    sent = [each.contours for each in shown]
    if not sent or (placement := sent[0].geometry.placement) is None:
        return None
    masks = seg.masks_on(placement, sent[0].on_scanner_grid()[phase], image_uids)

    def as_edited(contours: Contours) -> Contours:
        labels = contours.on_scanner_grid().copy()
        labels[phase] = _as_labels(seg.segments, masks, labels[phase])
        return replace(contours, labels=contours.geometry.from_scanner_grid(labels))

    # It does not say which version's SEG it was made from, and it has most in common with that one.
    nearest = min(((each, as_edited(each)) for each in sent), key=lambda pair: (pair[0].labels != pair[1].labels).sum())
    if not changed_images(*nearest):
        if not seg.names_us_as_maker and changed_images(sent[0], as_edited(sent[0])):
            raise Rejection(COUNTED)
        return None
    latest = StoredCine.load(to.latest_folder, with_long_axis=False)
    seg.check_patient([each.source.identity for each in (latest, *versions)])
    drawn = {structure_of(name): masks[number] for number, name in seg.segments.items()}
    lone_wall = None if Structure.LV in drawn else drawn.get(Structure.MYOCARDIUM)
    _check_fit(*nearest, shown[0].images, phase, lone_wall)
    return nearest


def _check_fit(sent: Contours, edited: Contours, images: Floats, phase: Phase, lone_wall: Region | None) -> None:
    def fault_in(labels: Labels) -> str | None:
        if (ring := ring_in(labels)) and ring != (Structure.LV, Structure.MYOCARDIUM):
            inner, outer = (NAMES[Structure(label)] for label in ring)
            return f"Its segments' names are mixed up: what it calls the {outer} surrounds what it calls the {inner}."
        return misfit(labels, images, sent.geometry, [phase], [(each, each.words) for each in Phase])

    labels = edited.labels[phase]
    if lone_wall is not None:
        # Only cavities are judged, so a wall that comes without one is judged by what it encloses.
        wall = sent.geometry.from_scanner_grid(lone_wall)
        enclosed = np.stack([ndimage.binary_fill_holes(plane) for plane in wall]) & ~wall
        labels = np.where(enclosed, np.uint8(Structure.LV), labels * (labels != Structure.LV))
    # Where our own contours fit no better, the editor is not at fault.
    if (fault := fault_in(labels)) and fault != fault_in(sent.labels[phase]):
        raise Rejection(fault)


def _changed_borders(sent: Contours, edited: Contours, digest: str) -> Iterator[Annotation]:
    for phase, index in changed_images(sent, edited):
        old, new = sent.labels[phase, index], edited.labels[phase, index]
        # What the RV loses to an LV that has grown is no word on the RV.
        rv_counts = new <= Structure.RV
        changed = {Border.RV} if ((old == Structure.RV) != (new == Structure.RV))[rv_counts].any() else set()
        changed.update(each for each in VENTRICLES["LV"] if (each.region(old) != each.region(new)).any())
        for border in sorted(changed):
            place = {"phase": sent.phases[phase] + 1, "slice": index + 1, "label": border.value}
            yield Annotation(part=FUNCTION, digest=digest, mask=Mask.of(border.region(new)), **place)


def _has_counted(changed: Iterable[Annotation], history: Iterable[Correction]) -> bool:
    """A PACS sends a SEG again when it mends a name or changes its syntax, and a reader may have undone it since."""
    heard = {(each.place[1:], each.mask) for correction in history if correction.seg for each in correction.annotations}
    return all((each.place[1:], each.mask) in heard for each in changed)


def _as_labels(names: dict[int, SegmentName], masks: dict[int, Region], before: Labels) -> Labels:
    """A structure that the SEG does not describe stays as it was. One that it describes and leaves empty goes."""
    drawn: dict[Structure, Region] = {}
    for number, name in names.items():
        structure = structure_of(name)
        if structure is None and not masks[number].any():
            continue
        if structure is None or structure in drawn:
            raise Rejection(
                f"Its segments cannot be told apart: {_listed(names.values())}. It may have one each of "
                "“LV cavity”, “LV myocardium” and “RV cavity”, and no other."
            )
        drawn[structure] = masks[number]
    labels = np.where(np.isin(before, list(drawn)), 0, before).astype(np.uint8)
    if Structure.LV in drawn and Structure.MYOCARDIUM not in drawn:
        # The epicardium has not moved, so what the cavity gives up is muscle, unless the slice has no cavity left.
        labels[(before == Structure.LV) & drawn[Structure.LV].any(axis=(1, 2), keepdims=True)] = Structure.MYOCARDIUM
    # In this order, since an epicardial segment may hold the cavity too.
    for structure in sorted(drawn):
        labels[drawn[structure] & (labels != Structure.LV)] = structure
    return labels


def structure_of(name: SegmentName) -> Structure | None:
    """By its label, and else by its code. Editors give every segment the same code, and keep labels."""
    words = set(re.findall(r"[^\W\d_]+", name.label.casefold()))
    by_code = next((structure for structure, code in SITES.items() if code.value == name.code), None)
    if not words - {"segment", "label"}:
        return by_code
    if words - LEFT - RIGHT - MUSCLE - NEUTRAL:
        return None
    if words & RIGHT:
        return None if words & (LEFT | MUSCLE) else Structure.RV
    if words & MUSCLE:
        return Structure.MYOCARDIUM
    return Structure.LV if words & LEFT else by_code


def _listed(names: Iterable[SegmentName]) -> str:
    return ", ".join(f"“{name.label[:64]}”" for name in list(names)[:10])
