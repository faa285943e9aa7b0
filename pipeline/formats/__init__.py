"""Research file formats."""

from pathlib import Path

# Marks a folder as one patient in ACDC's layout.
INFO_FILE = "Info.cfg"


def is_nifti(path: Path) -> bool:
    # macOS leaves a "._" companion beside each file that it copies.
    return path.name.lower().endswith((".nii", ".nii.gz")) and not path.name.startswith("._")
