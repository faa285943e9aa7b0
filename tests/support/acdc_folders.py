"""Phantoms in ACDC's layout."""

import nibabel as nib
import numpy as np


def write_patient(folder, phantom, group="NOR", info="Height: 176.0\nWeight: 75.0\n"):
    folder.mkdir(parents=True)
    truth, pixels = phantom.truth(), phantom.cine().pixels
    for frame, phase, labels in zip((4, 12), truth.phases, truth.labels, strict=True):
        for suffix, volume in (("", pixels[phase]), ("_gt", labels)):
            image = nib.Nifti1Image(volume.T, np.diag([-1.0, -1, 1, 1]))
            # As in ACDC, only the zooms carry the spacing.
            image.header.set_zooms((phantom.pixel_mm, phantom.pixel_mm, 10))
            nib.save(image, folder / f"{folder.name}_frame{frame:02d}{suffix}.nii.gz")
    (folder / "Info.cfg").write_text(f"ED: 4\nES: 12\nGroup: {group}\n{info}")
    return folder
