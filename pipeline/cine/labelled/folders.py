"""Reads folders of labelled cases, in ACDC's layout or Sunnybrook's."""

from pathlib import Path

import numpy as np

from pipeline.cine.labelled.case import LabelledCase, labels_in
from pipeline.cine.labelled.sunnybrook import LABEL_FILES, read_sunnybrook_case
from pipeline.errors import Rejection, UserError
from pipeline.formats import INFO_FILE, acdc
from pipeline.formats.nifti_labels import read_labels
from pipeline.imaging.arrays import Labels
from pipeline.imaging.contours import Phase, Structure
from pipeline.imaging.label_order import OUR_ORDER, LabelOrder


def read_labelled_cases(root: Path, order: LabelOrder = OUR_ORDER) -> list[LabelledCase]:
    folders = sorted({path.parent for pattern in (INFO_FILE, LABEL_FILES) for path in root.glob(f"*/{pattern}")})
    if not folders:
        raise UserError(f"{root} holds no patient folders: each needs an {INFO_FILE}, or slices such as ed_04_gt.png.")
    return [read_labelled_case(folder, order) for folder in folders]


def read_training_cases(data: Path, order: LabelOrder = OUR_ORDER) -> tuple[list[LabelledCase], list[str]]:
    """The cases of `data/training`, or of `data` itself, and the names of those dropped as copies of test cases."""
    if not (data / "training").is_dir():
        return read_labelled_cases(data, order), []
    cases = read_labelled_cases(data / "training", order)
    testing = read_labelled_cases(data / "testing", order) if any(data.glob("testing/*/")) else []
    tested = {case.fingerprint for case in testing}
    leaked = [case.name for case in cases if case.fingerprint in tested]
    return [case for case in cases if case.name not in leaked], leaked


def read_labelled_case(folder: Path, order: LabelOrder = OUR_ORDER) -> LabelledCase:
    try:
        case = (_read_acdc_case if (folder / INFO_FILE).exists() else read_sunnybrook_case)(folder, order)
        _check_labels(case.masks, order)
    except Rejection as error:
        raise UserError(f"{folder.name}: {error}") from error
    return case


def _read_acdc_case(folder: Path, order: LabelOrder) -> LabelledCase:
    """A structure that is on no slice of a phase was not drawn in that phase."""
    patient = acdc.read_patient(folder)
    files = (acdc.frame_file(folder, frame, "_gt") for frame in patient.frames)
    masks = np.stack([read_labels(file, patient.grid, order) for file in files])
    person = acdc.read_info(folder / INFO_FILE).get("patient") or None
    drawn = labels_in(masks, over=(1, 2, 3))
    return LabelledCase(folder.name, patient.cine, patient.body, patient.group, masks, drawn, person)


def _check_labels(masks: Labels, order: LabelOrder) -> None:
    for phase in Phase:
        if not (masks[phase] == Structure.LV).any():
            raise Rejection(
                f"The labels hold no LV cavity at {phase.words}. They are read as {order.in_words}, "
                "and --labels gives another order."
            )
