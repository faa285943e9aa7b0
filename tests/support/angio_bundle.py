"""A stand-in for a trained angiography bundle, which tests everything around the networks and nothing about them.

It calls any dark line a right coronary artery, names it by height, and marks the place where the phantom narrows.
"""

import cv2
import numpy as np
import torch
from torch import nn

from pipeline.angio.manifest import AngioManifest, LesionSpec, TreeSpec
from pipeline.angio.preprocessing import Enhancement
from pipeline.angio.segments import SEGMENTS
from pipeline.angio.training.bundle import export_networks
from pipeline.angio.training.network import Logits
from pipeline.bundles import checksums
from pipeline.logistic import Logistic

NARROWING_X, NARROWING_Y = 120, 300


class DarkLines(nn.Module):
    def __init__(self):
        super().__init__()
        self.darkness = nn.Conv2d(1, 1, 8, 2, 3)
        blur = cv2.getGaussianKernel(8, 1.5)
        self.darkness.weight.data[:], self.darkness.bias.data[:] = torch.tensor(-12 * blur @ blur.T), -12
        y, x = 2 * torch.tensor(np.mgrid[:256, :256])[:, None, None]
        segment = (y > 200).int() + (y > 350).int()
        self.names = nn.Parameter(10.0 * (segment == torch.arange(len(SEGMENTS)).view(1, -1, 1, 1)))
        self.catheter = nn.Parameter(-50.0 * ((y < 170) & (x > 240)))
        self.elsewhere = nn.Parameter(-50.0 * (torch.hypot(x - 1.0 * NARROWING_X, y - 1.0 * NARROWING_Y) > 30))
        self.nothing = nn.Parameter(torch.zeros(1))

    def forward(self, images):
        vessel = self.darkness(images) + self.catheter
        return Logits(vessel, self.names + vessel * self.nothing, vessel + self.elsewhere, vessel)


def write_stand_in(folder):
    export_networks({"lines": DarkLines()}, Enhancement.FLATTENED, folder)
    AngioManifest(
        name="stand-in",
        checksums=checksums(folder),
        training={},
        enhancement=Enhancement.FLATTENED,
        members={"lines": 1},
        tree=TreeSpec(prevalence=dict.fromkeys(SEGMENTS, 0.5), presence=Logistic(weights={}, intercept=5), caution=1),
        lesions=LesionSpec(threshold=0.5, min_pixels=50, min_share=0),
        min_tree_pixels=3000,
        sensitivity=0.42,
        false_marks_per_image=0.7,
    ).write(folder)
    return folder
