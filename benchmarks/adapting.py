"""How many studies need no mend once `train adapt` has learnt a habit at the base, with and without its weighting.

The habit is made up: these readers never draw the RV on the LV's first slice. It is put into ACDC's training hearts,
of which 19 are the site's cases and 40 others are scored. The bundle has learnt them all as ACDC drew them, so nearly
every slice to mend is the habit's. It needs CINENODE_DATA, and takes the minutes of each run as its argument.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import nibabel as nib
import numpy as np

from pipeline.cine.labelled.folders import read_labelled_cases
from pipeline.cine.models import load_models
from pipeline.cine.training import changed, parts
from pipeline.cine.training.adapt import Adaptation, adapt
from pipeline.imaging.contours import Structure
from pipeline.inference.selection import Choice

# A copy of a test heart, and one of another training heart.
COPIES = {"patient055", "patient076"}


def write_with_habit(folders, root):
    for folder in folders:
        for path in Path(shutil.copytree(folder, root / folder.name)).glob("*_gt.nii.gz"):
            image = nib.load(path)
            labels = np.asarray(image.dataobj)
            first = labels[..., (labels == Structure.LV).any(axis=(0, 1)).argmax()]
            first[first == Structure.RV] = 0
            path.unlink()
            nib.save(nib.Nifti1Image(labels, image.affine, image.header), path)
    return root


def score(name, bundle, cases):
    scores = parts.compared(parts.segment_cases(load_models(bundle, Choice()).segmenter, cases))
    print(
        f"{name}: {sum(not each.to_mend for each in scores)} of {len(scores)} need no mend;",
        f"{np.mean([len(each.to_mend) for each in scores]):.2f} slices to mend in a study;",
        f"Dice {np.mean([each.mean('dice') for each in scores]):.3f};",
        f"RVEF error {np.mean([abs(each.error('rv_ef_pct')) for each in scores]):.1f}",
        flush=True,
    )


def main(minutes):
    root = Path(os.environ["CINENODE_DATA"]) / "acdc" / "training"
    folders = [folder for folder in sorted(root.glob("patient*")) if folder.name not in COPIES]
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        site = write_with_habit(folders[4::5], work / "site")
        others = read_labelled_cases(write_with_habit([*folders[0::5], *folders[2::5]], work / "others"))

        def adapted(name):
            return adapt(Adaptation(site, work / name, None, name, 60 * minutes), lambda *_: None, print)

        score("Before", None, others)
        score("Weighted", adapted("weighted"), others)
        with patch.multiple(changed, CHANGED_REPEATS=1, BESIDE_REPEATS=1):
            score("Not weighted", adapted("plain"), others)


if __name__ == "__main__":
    main(float(sys.argv[1]))
