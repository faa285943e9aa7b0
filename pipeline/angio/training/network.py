"""Networks with four answers: whether a pixel is artery, its segment, whether it is stenosis, and the view."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from pipeline.angio.segments import SEGMENTS, Territory
from pipeline.training.unets import Architecture, Block, Design, UpStage

# Nearly every pixel is background, and a head that starts by saying so learns sooner.
RARE_LOGIT = -4.0


class Logits(NamedTuple):
    """The planes have half the input's resolution."""

    vessel: Tensor
    names: Tensor
    stenosis: Tensor
    view: Tensor


class ResNetBlock(nn.Module):
    """Its parts have torchvision's names, so that ImageNet weights load as they are."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        projection = (nn.Conv2d(inputs, outputs, 1, 2, bias=False), nn.BatchNorm2d(outputs))
        self.downsample = nn.Sequential(*projection) if stride == 2 else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        changed = self.bn2(self.conv2(self.bn1(self.conv1(features)).relu()))
        return torch.relu(changed + self.downsample(features))


class Encoder(nn.Module):
    """ResNet-18 without its last stage, which holds three quarters of its weights."""

    WIDTHS = (64, 64, 128, 256)

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(ResNetBlock(narrow, wide), ResNetBlock(wide, wide)) for narrow, wide in pairwise(self.WIDTHS)
        )

    def start_from(self, imagenet: Mapping[str, Tensor]) -> None:
        grey = {"conv1.weight": imagenet["conv1.weight"].sum(dim=1, keepdim=True)}
        self.load_state_dict({name: imagenet[name] for name in self.state_dict()} | grey)

    def forward(self, images: Tensor) -> list[Tensor]:
        levels = [self.bn1(self.conv1(images)).relu()]
        features = nn.functional.max_pool2d(levels[0], 3, 2, 1)
        for layer in (self.layer1, self.layer2, self.layer3):
            levels.append(features := layer(features))
        return levels


class Compact(nn.Module):
    WIDTHS = (16, 48, 96, 128, 160, 192)

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        design, widths = Design(architecture, self.WIDTHS, 1, len(SEGMENTS)), self.WIDTHS
        self.encoder = Encoder()
        self.narrow = nn.ModuleList(nn.Conv2d(w, n, 1) for w, n in zip(Encoder.WIDTHS, widths, strict=False))
        # A segment's name depends on the whole tree, so two more levels and a global mean widen the view.
        self.deeper = nn.ModuleList(Block(a, b, design) for a, b in pairwise((Encoder.WIDTHS[-1], *widths[-2:])))
        self.context = nn.Conv2d(widths[-1], widths[-1], 1)
        self.up = nn.ModuleList(UpStage(deep, width, design) for deep, width in pairwise(widths[::-1]))
        self.view = nn.Conv2d(widths[-1], len(Territory), 1)
        self.names_of_view = nn.Conv2d(len(Territory), len(SEGMENTS), 1, bias=False)
        self.names = nn.ConvTranspose2d(widths[1], len(SEGMENTS), 2, 2)
        self.vessel, self.stenosis = (nn.Conv2d(widths[0], 1, 1) for _ in range(2))
        nn.init.zeros_(self.names_of_view.weight)
        for head in (self.vessel, self.stenosis):
            nn.init.constant_(head.get_parameter("bias"), RARE_LOGIT)

    def forward(self, images: Tensor) -> Logits:
        levels = self.encoder(images)
        features, skips = levels[-1], [narrow(level) for narrow, level in zip(self.narrow, levels, strict=True)]
        for block in self.deeper:
            skips.append(features := block(nn.functional.max_pool2d(features, 2)))
        whole = nn.functional.adaptive_avg_pool2d(skips.pop(), 1)
        features, view = features + self.context(whole), self.view(whole)
        for stage in self.up:
            coarser, features = features, stage(features, skips.pop())
        names = self.names(coarser) + self.names_of_view(view.softmax(dim=1))
        return Logits(self.vessel(features), names, self.stenosis(features), view)


class Published(nn.Module):
    """One of the paper's pairs, from segmentation-models-pytorch."""

    def __init__(self, architecture: str, encoder: str, pretrained: bool) -> None:
        import segmentation_models_pytorch as smp

        super().__init__()
        weights, heads = "imagenet" if pretrained else None, {"classes": len(Territory)}
        self.body = smp.create_model(architecture, encoder, weights, 3, len(SEGMENTS) + 2, aux_params=heads)

    def forward(self, images: Tensor) -> Logits:
        planes, view = self.body(torch.cat([images] * 3, dim=1))
        vessel, names, stenosis = nn.functional.avg_pool2d(planes, 2).split([1, len(SEGMENTS), 1], dim=1)
        return Logits(vessel + RARE_LOGIT, names, stenosis + RARE_LOGIT, view[..., None, None])


class Probabilities(nn.Module):
    """What a bundle's ONNX files give: planes numbered as ARCADE's categories, after the background."""

    def forward(self, logits: Logits) -> Tensor:
        named = logits.vessel.sigmoid() * logits.names.softmax(dim=1)
        return torch.cat([(-logits.vessel).sigmoid(), named, logits.stenosis.sigmoid()], dim=1)
