"""An angiography bundle whose answer on the phantom is known exactly, for tests of what lies around the networks.

It calls any dark line a right coronary artery, names it by height, and marks the place where the phantom narrows.
"""

import cv2
import numpy as np
import torch
from torch import nn

from pipeline.angio.manifest import AngioManifest, LesionSpec, Look, TreeSpec
from pipeline.angio.preprocessing import Enhancement
from pipeline.angio.segments import SEGMENTS
from pipeline.angio.training.bundle import export_networks
from pipeline.angio.training.network import Logits, Served
from pipeline.bundles import checksums
from pipeline.logistic import Logistic

NARROWING_X, NARROWING_Y = 112, 235


class DarkLines(nn.Module):
    def __init__(self):
        super().__init__()
        self.darkness = nn.Conv2d(1, 1, 7, 1, 3)
        blur = cv2.getGaussianKernel(7, 1.4)
        self.darkness.weight.data[:], self.darkness.bias.data[:] = torch.tensor(-12 * blur @ blur.T), -12
        y, x = torch.tensor(np.mgrid[:512, :512])[:, None, None]
        segment = ((y > 200).int() + (y > 350).int())[..., ::4, ::4]
        self.names = nn.Parameter(10.0 * (segment == torch.arange(len(SEGMENTS)).view(1, -1, 1, 1)))
        self.catheter = nn.Parameter(-50.0 * ((y < 170) & (x > 240)))
        self.elsewhere = nn.Parameter(-50.0 * (torch.hypot(x - 1.0 * NARROWING_X, y - 1.0 * NARROWING_Y) > 30))
        self.nothing = nn.Conv2d(1, 1, 1, 4, bias=False)
        self.nothing.weight.data[:] = 0

    def forward(self, images):
        vessel = self.darkness(images) + self.catheter
        return Logits(vessel, self.names + self.nothing(images), vessel + self.elsewhere, vessel)


def write_stand_in(folder):
    export_networks({"lines": Served(DarkLines(), 512)}, Enhancement.FLATTENED, folder)
    AngioManifest(
        name="stand-in",
        checksums=checksums(folder),
        training={},
        enhancement=Enhancement.FLATTENED,
        looks=[Look()],
        tree=TreeSpec(
            members={"lines": 1},
            prevalence=dict.fromkeys(SEGMENTS, 0.5),
            presence=Logistic(weights={}, intercept=5),
            caution=1,
        ),
        lesions=LesionSpec(members={"lines": 1}, outline_share=0.5, min_pixels=50, further_peak=0.5),
        min_tree_pixels=3000,
        min_tree_confidence=0.5,
        sensitivity=0.42,
        false_marks_per_image=0.7,
    ).write(folder)
    return folder
