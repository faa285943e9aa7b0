"""Networks with four answers: whether a pixel is artery, its segment, whether it is stenosis, and the view."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from pipeline.angio.preprocessing import SIDE
from pipeline.angio.segments import SEGMENTS, Territory

# Nearly every pixel is background, and a head that starts by saying so learns sooner.
RARE_LOGIT = -4.0
CELL = 4


class Logits(NamedTuple):
    """`names` has a quarter of the input's resolution, and the other planes have all of it."""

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

    WIDTHS = (64, 128, 256)

    def __init__(self) -> None:
        super().__init__()
        # The stem is not trained, which saves the slowest gradient on a processor.
        self.stem = nn.Conv2d(1, 64, 7, 2, 3, bias=False).requires_grad_(False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(ResNetBlock(narrow, wide), ResNetBlock(wide, wide))
            for narrow, wide in pairwise((64, *self.WIDTHS))
        )

    def start_from(self, imagenet: Mapping[str, Tensor]) -> None:
        grey = {"stem.weight": imagenet["conv1.weight"].sum(dim=1, keepdim=True)}
        self.load_state_dict({name: imagenet[name] for name in self.state_dict().keys() - grey.keys()} | grey)

    def forward(self, images: Tensor) -> list[Tensor]:
        features = self.bn1(nn.functional.max_pool2d(self.stem(images), 3, 2, 1)).relu()
        levels = []
        for layer in (self.layer1, self.layer2, self.layer3):
            levels.append(features := layer(features))
        return levels


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - stride + 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Merge(nn.Module):
    def __init__(self, deep: int, skip: int, width: int) -> None:
        super().__init__()
        self.from_deep, self.from_skip = nn.Conv2d(deep, width, 1, bias=False), nn.Conv2d(skip, width, 1, bias=False)
        self.mix = nn.Sequential(nn.BatchNorm2d(width), nn.ReLU(inplace=True), _layer(width, width))

    def forward(self, deep: Tensor, skip: Tensor) -> Tensor:
        merged: Tensor = self.mix(
            nn.functional.interpolate(self.from_deep(deep), scale_factor=2) + self.from_skip(skip)
        )
        return merged


class Compact(nn.Module):
    """No layer works on a grid finer than cells of 4 x 4 pixels, which is what lets it train on a processor."""

    DEEP, WIDTHS, FINE = 192, (192, 160, 96, 64), 48

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder()
        # A segment's name depends on the whole tree, so two more levels and a global mean widen the view.
        self.deeper = nn.ModuleList(
            nn.Sequential(_layer(width, self.DEEP, stride=2), ResNetBlock(self.DEEP, self.DEEP))
            for width in (Encoder.WIDTHS[-1], self.DEEP)
        )
        self.context = nn.Conv2d(self.DEEP, self.DEEP, 1)
        skips = (self.DEEP, *Encoder.WIDTHS[::-1])
        self.up = nn.ModuleList(map(Merge, (self.DEEP, *self.WIDTHS), skips, self.WIDTHS))
        self.view = nn.Conv2d(self.DEEP, len(Territory), 1)
        self.names_of_view = nn.Conv2d(len(Territory), len(SEGMENTS), 1, bias=False)
        self.names = nn.Conv2d(self.WIDTHS[-1], len(SEGMENTS), 1)
        # Pooling has lost where in its cell an edge lies, so the outlines also look at the pixels.
        self.pixels = _layer(1, 32, 2 * CELL, CELL)
        self.fine = nn.Sequential(_layer(self.WIDTHS[-1] + 32, self.FINE, 1), _layer(self.FINE, self.FINE))
        self.vessel, self.stenosis = (nn.Conv2d(self.FINE, CELL**2, 1) for _ in range(2))
        nn.init.zeros_(self.names_of_view.weight)
        for head in (self.vessel, self.stenosis):
            head.weight.data[:] = head.weight.data[:1].clone()
            nn.init.constant_(head.get_parameter("bias"), RARE_LOGIT)

    def forward(self, images: Tensor) -> Logits:
        skips = self.encoder(images)
        for block in self.deeper:
            skips.append(block(skips[-1]))
        whole = nn.functional.adaptive_avg_pool2d(skips[-1], 1)
        features, view = skips.pop() + self.context(whole), self.view(whole)
        for stage in self.up:
            features = stage(features, skips.pop())
        names = self.names(features) + self.names_of_view(view.softmax(dim=1))
        fine = self.fine(torch.cat([features, self.pixels(images)], dim=1))
        vessel, stenosis = (nn.functional.pixel_shuffle(head(fine), CELL) for head in (self.vessel, self.stenosis))
        return Logits(vessel, names, stenosis, view)


class Published(nn.Module):
    """One of the paper's pairs, from segmentation-models-pytorch."""

    def __init__(self, architecture: str, encoder: str, pretrained: bool) -> None:
        import segmentation_models_pytorch as smp

        super().__init__()
        weights, heads = "imagenet" if pretrained else None, {"classes": len(Territory)}
        self.body = smp.create_model(architecture, encoder, weights, 3, len(SEGMENTS) + 2, aux_params=heads)

    def forward(self, images: Tensor) -> Logits:
        planes, view = self.body(torch.cat([images] * 3, dim=1))
        vessel, names, stenosis = planes.split([1, len(SEGMENTS), 1], dim=1)
        names = nn.functional.avg_pool2d(names, CELL)
        return Logits(vessel + RARE_LOGIT, names, stenosis + RARE_LOGIT, view[..., None, None])


def resized(planes: Tensor, factor: float) -> Tensor:
    return planes if factor == 1 else nn.functional.interpolate(planes, scale_factor=factor, mode="bilinear")


class Served(nn.Module):
    """What a bundle's ONNX files do: from SIDE pixels to planes of half that, numbered as ARCADE's categories."""

    def __init__(self, network: nn.Module, side: int) -> None:
        super().__init__()
        self.network, self._side = network, side

    def forward(self, images: Tensor) -> Tensor:
        logits = self.network(resized(images, self._side / SIDE))
        factor = SIDE / 2 / self._side
        vessel, stenosis = resized(logits.vessel, factor), resized(logits.stenosis, factor)
        named = vessel.sigmoid() * resized(logits.names.softmax(dim=1), CELL * factor)
        return torch.cat([(-vessel).sigmoid(), named, stenosis.sigmoid()], dim=1)
