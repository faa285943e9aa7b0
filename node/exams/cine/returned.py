"""Turns a SEG that someone edited on our ED or ES images into a correction."""

import re
from collections.abc import Iterable

import numpy as np

from dicom_io.study.segs import Mask, Seg, SegmentName
from dicom_io.write.cine.report import SITES
from dicom_io.write.cine.stored import StoredCine
from node.exams.cine.kept import pack_labels, unpack_labels
from node.exams.cine.view_edits import holds_drawings
from node.exams.interface import ReturnedTo, SegCorrection
from pipeline.errors import Rejection
from pipeline.imaging.arrays import Labels
from pipeline.imaging.contours import DrawnBy, Phase, Structure

LEFT, RIGHT = {"lv", "left"}, {"rv", "right"}
MUSCLE = {"myo", "myocardium", "myocardial", "epi", "epicardium", "wall"}
# A label with any other word, such as "scar" or "atrium", is something else.
NEUTRAL = {"ventricle", "ventricular", "cavity", "blood", "pool", "bloodpool", "endo", "endocardium", "ed", "es", "of"}


def correction_from(seg: Seg, to: ReturnedTo) -> SegCorrection | None:
    """None if it changes nothing. Only what its editor changed is taken, so later corrections elsewhere stand."""
    referred = {to.image_names[uid].partition("-")[0] for uid in seg.referenced_images & to.image_names.keys()}
    if len(referred) > 1:
        raise Rejection("It refers to both the ED and the ES images, and each needs a SEG of its own.")
    phase = Phase[referred.pop().upper()]
    sent, current = StoredCine.load(to.folder).views, StoredCine.load(to.current_folder).views
    if sent is None or (placement := sent.geometry.placement) is None:
        return None
    image_uids = [uid for uid, name in to.image_names.items() if name.startswith(f"{phase.name.lower()}-")]
    before = sent.contours.on_scanner_grid()[phase]
    after = _as_labels(seg.segments, seg.masks_on(placement, before.shape[1:], image_uids), before)
    if np.array_equal(before, after):
        return None

    number = sent.contours.phases[phase]
    if current is None or not to.same_images:
        raise Rejection("The study's images have changed since those that it was drawn on.")
    if number not in current.contours.phases:
        raise Rejection(f"It is drawn on phase {number + 1}, which is not ED or ES in the current result.")
    standing = current.labels[current.contours.phases.index(number)]
    for packed in (each for each in to.pending_labels if not holds_drawings(each)):
        standing = unpack_labels(packed)[0].get(number, standing)
    edited = (before != after).any(axis=(1, 2))
    merged = np.where(edited[:, None, None], sent.geometry.from_scanner_grid(after), standing)
    if not (slices := (np.flatnonzero((merged != standing).any(axis=(1, 2))) + 1).tolist()):
        return None
    where = f"slice{'s' if len(slices) > 1 else ''} {', '.join(map(str, slices))} at {phase.name}"
    changes: dict[str, object] = {"contours": f"{where} ({seg.source})"}
    left_out = to.standing.get("left_out_slices", [])
    if set(left_out) & set(slices):
        changes["left_out_slices"] = [each for each in left_out if each not in slices] or None
    return SegCorrection(changes, pack_labels({number: merged}, DrawnBy.SEG))


def _as_labels(names: dict[int, SegmentName], masks: dict[int, Mask], before: Labels) -> Labels:
    """A structure that the SEG does not describe stays as it was. One that it describes and leaves empty goes."""
    drawn: dict[Structure, Mask] = {}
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
