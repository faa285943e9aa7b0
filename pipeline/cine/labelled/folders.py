"""Reads folders of labelled cases, in ACDC's layout or Sunnybrook's."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from pipeline.cine.labelled.case import LabelledCase, labels_in
from pipeline.cine.labelled.sunnybrook import LABEL_FILES, read_sunnybrook_case
from pipeline.errors import Rejection, UserError
from pipeline.formats import INFO_FILE, acdc
from pipeline.formats.nifti_labels import read_labels
from pipeline.imaging.arrays import Labels
from pipeline.imaging.contours import Phase, Structure, ring_share

LABEL_VALUES = "0 (background), 1 (RV), 2 (myocardium) and 3 (LV)"


def read_labelled_cases(root: Path) -> list[LabelledCase]:
    folders = sorted({path.parent for pattern in (INFO_FILE, LABEL_FILES) for path in root.glob(f"*/{pattern}")})
    if not folders:
        raise UserError(f"{root} holds no patient folders: each needs an {INFO_FILE}, or slices such as ed_04_gt.png.")
    return [read_labelled_case(folder) for folder in folders]


def read_training_cases(data: Path) -> tuple[list[LabelledCase], list[str]]:
    """The cases of `data/training`, or of `data` itself, and the names of those dropped as copies of test cases."""
    if not (data / "training").is_dir():
        return read_labelled_cases(data), []
    cases = read_labelled_cases(data / "training")
    tested = (
        {case.fingerprint for case in read_labelled_cases(data / "testing")} if any(data.glob("testing/*/")) else ()
    )
    leaked = [case.name for case in cases if case.fingerprint in tested]
    return [case for case in cases if case.name not in leaked], leaked


def read_labelled_case(folder: Path) -> LabelledCase:
    try:
        case = _read_acdc_case(folder) if (folder / INFO_FILE).exists() else read_sunnybrook_case(folder)
        _check_labels(case.masks)
    except Rejection as error:
        raise UserError(f"{folder.name}: {error}") from error
    return replace(case, masks=case.masks.astype(np.uint8))


def _read_acdc_case(folder: Path) -> LabelledCase:
    """A structure that is on no slice of a phase was not drawn in that phase."""
    patient = acdc.read_patient(folder)
    masks = np.stack([read_labels(acdc.frame_file(folder, frame, "_gt"), patient.grid) for frame in patient.frames])
    person = acdc.read_info(folder / INFO_FILE).get("patient") or None
    drawn = labels_in(masks, over=(1, 2, 3))
    return LabelledCase(folder.name, patient.cine, patient.body, patient.group, masks, drawn, person)


def _check_labels(masks: Labels) -> None:
    if not np.isin(masks, [0, *Structure]).all():
        raise Rejection(f"The labels must use {LABEL_VALUES}, and no others.")
    for phase in Phase:
        if not (masks[phase] == Structure.LV).any():
            raise Rejection(f"The labels hold no LV cavity at {phase.words}. They must use {LABEL_VALUES}.")
    # Some data sets, M&Ms among them, number the ventricles the other way round.
    swapped = np.array([0, Structure.LV, Structure.MYOCARDIUM, Structure.RV])[masks[Phase.ED].astype(np.uint8)]
    if sum(map(ring_share, swapped)) > 1.5 * sum(map(ring_share, masks[Phase.ED])):
        raise Rejection(f"The myocardium surrounds label 1, and not label 3. The labels must use {LABEL_VALUES}.")
