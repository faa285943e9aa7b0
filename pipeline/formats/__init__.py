"""Research file formats."""

from pathlib import Path

# Marks a folder as one patient in ACDC's layout.
INFO_FILE = "Info.cfg"
# What editors save masks as, unless they are told otherwise.
OTHER_MASK_FORMATS = (".nrrd", ".nhdr", ".mha", ".mhd", ".mrb", ".seg.vtm")
EXPORT_ADVICE = "Export the masks as NIfTI label maps named mask_ed.nii.gz and mask_es.nii.gz, for --contours."


def is_nifti(path: Path) -> bool:
    # macOS leaves a "._" companion beside each file that it copies.
    return path.name.lower().endswith((".nii", ".nii.gz")) and not path.name.startswith("._")
