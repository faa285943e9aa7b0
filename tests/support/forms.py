"""The same study as other scanners and archives would write it."""

import random
import subprocess

import gdcm
import numpy as np
from pydicom import Dataset, uid

from tests.support import needs
from tests.support.studies import changed, flat, loops, new_series, pixels_of, repainted

GEOMETRY = ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "SliceThickness")
DCMTK_ENCODERS = {
    uid.ImplicitVRLittleEndian: ("dcmconv", "+ti"),
    uid.ExplicitVRBigEndian: ("dcmconv", "+tb"),
    uid.DeflatedExplicitVRLittleEndian: ("dcmconv", "+td"),
    uid.RLELossless: ("dcmcrle",),
    uid.JPEGLosslessSV1: ("dcmcjpeg", "+e1"),
    uid.JPEGLSLossless: ("dcmcjpls", "+el"),
}
SYNTAXES = (*DCMTK_ENCODERS, uid.JPEG2000Lossless)


def transcode(paths, syntax):
    for path in paths:
        if syntax in DCMTK_ENCODERS:
            program, *options = DCMTK_ENCODERS[syntax]
            subprocess.run([needs.tool(program), "-q", *options, path, path.with_suffix(".new")], check=True)
            path.with_suffix(".new").replace(path)
            continue
        reader, change, writer = gdcm.ImageReader(), gdcm.ImageChangeTransferSyntax(), gdcm.ImageWriter()
        reader.SetFileName(str(path))
        assert reader.Read()
        change.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.JPEG2000Lossless))
        change.SetInput(reader.GetImage())
        assert change.Change()
        writer.SetFileName(str(path))
        writer.SetFile(reader.GetFile())
        writer.SetImage(change.GetOutput())
        assert writer.Write()


def item(**values):
    dataset = Dataset()
    dataset.update(values)
    return [dataset]


def enhanced(images, number=1):
    """One Enhanced MR object, with each frame scaled differently and a phase frame among the magnitude ones."""
    (merged,) = new_series(images[:1], SOPClassUID=uid.EnhancedMRImageStorage, SeriesNumber=number)
    for keyword in (*GEOMETRY, "TriggerTime", "NominalCardiacTriggerDelayTime", "RescaleSlope", "RescaleIntercept"):
        merged.pop(keyword, None)
    first = images[0]
    merged.SharedFunctionalGroupsSequence = item(
        PixelMeasuresSequence=item(PixelSpacing=first.PixelSpacing, SliceThickness=first.SliceThickness)
    )
    frames = [(image, "MAGNITUDE") for image in images] + [(first, "PHASE")]
    random.Random(0).shuffle(frames)
    merged.PerFrameFunctionalGroupsSequence, planes = [], []
    for index, (image, component) in enumerate(frames):
        factor = 1 + index % 2
        merged.PerFrameFunctionalGroupsSequence += item(
            PlanePositionSequence=item(ImagePositionPatient=image.ImagePositionPatient),
            PlaneOrientationSequence=item(ImageOrientationPatient=image.ImageOrientationPatient),
            PixelValueTransformationSequence=item(RescaleSlope=1 / factor, RescaleIntercept=0),
            MRImageFrameTypeSequence=item(
                FrameType=["ORIGINAL", "PRIMARY", "M", "NONE"], ComplexImageComponent=component
            ),
            CardiacSynchronizationSequence=item(
                NominalCardiacTriggerDelayTime=float(image.TriggerTime),
                RRIntervalTimeNominal=float(image.NominalInterval),
            ),
        )
        planes.append(pixels_of(image).astype("<u2") * factor * (component == "MAGNITUDE"))
    for keyword in ("NominalInterval", "SmallestImagePixelValue", "LargestImagePixelValue"):
        merged.pop(keyword, None)
    merged.NumberOfFrames, merged.PixelData = len(frames), np.stack(planes).astype("<u2").tobytes()
    merged.BitsStored, merged.HighBit, merged.PixelRepresentation = 16, 15, 0
    return merged


def turned(images, quarter_turns=0, transpose=False):
    """Other rows and columns for the same patient coordinates."""

    def rearranged(array):
        array = np.rot90(array, quarter_turns)
        return array.swapaxes(0, 1) if transpose else array

    copies = repainted(images, lambda pixels, _: rearranged(pixels))
    for twin, image in zip(copies, images, strict=True):
        across, down = np.reshape(np.array(image.ImageOrientationPatient, float), (2, 3))
        height, width = np.array(image.PixelSpacing, float) * (image.Rows - 1, image.Columns - 1)
        corners = rearranged(np.array([[0 * across, across * width], [down * height, down * height + across * width]]))
        steps = corners[0, 1] - corners[0, 0], corners[1, 0] - corners[0, 0]
        twin.ImagePositionPatient = _decimals(np.array(image.ImagePositionPatient, float) + corners[0, 0])
        twin.ImageOrientationPatient = _decimals(np.concatenate([step / np.linalg.norm(step) for step in steps]))
        twin.PixelSpacing = list(image.PixelSpacing)[:: -1 if quarter_turns % 2 != transpose else 1]
    return copies


def moved(images, across_mm=0.0, down_mm=0.0, through_mm=0.0):
    def origin(image):
        across, down = np.reshape(np.array(image.ImageOrientationPatient, float), (2, 3))
        shift = across * across_mm + down * down_mm + np.cross(down, across) * through_mm
        return _decimals(np.array(image.ImagePositionPatient, float) + shift)

    return changed(images, ImagePositionPatient=origin)


def later(images, hours=1, **values):
    def time(image):
        written = image.get("AcquisitionTime") or "120000"
        return f"{int(written[:2]) + hours:02d}{written[2:]}"

    return new_series(images, **{"AcquisitionTime": time, "SeriesNumber": 50_000 + hours} | values)


def spoilt(images):
    """A failed breath-hold: measurably different from the good one."""
    return repainted(images, lambda pixels, _: np.roll(pixels, 25, axis=1) * 0.5)


def tagged(images):
    def paint(pixels, image):
        rows, columns = np.indices(pixels.shape) * float(image.PixelSpacing[0]) * np.pi / 8 / np.sqrt(2)
        strength = 0.9 * np.exp(-float(image.TriggerTime) / 800)
        return pixels * (1 - strength * np.cos(rows + columns) ** 8) * (1 - strength * np.cos(rows - columns) ** 8)

    return repainted(images, paint)


def perfusion(stack, one_beat_stamps=False):
    """A still heart that brightens, imaged once a beat."""
    frames = []
    for loop in stack:
        for beat, image in enumerate(loop):
            stamps = {} if one_beat_stamps else {"TriggerTime": 900 * beat, "CardiacNumberOfImages": None}
            gain = 0.25 + 0.75 * np.exp(-((beat / len(loop) - 0.6) ** 2) / 0.05)
            frames += repainted([image], lambda _, __, still=loop[0], gain=gain: pixels_of(still) * gain, **stamps)
    return frames


def clutter(stack):
    """What else a cardiac study holds, in the stack's own geometry where that is possible."""
    stills = [loop[0] for loop in stack]
    single = {"CardiacNumberOfImages": None}
    middle = stack[len(stack) // 2]
    series = [
        (stills[:3], single | {"TriggerTime": None, "SeriesDescription": "localiser"}),
        (perfusion(stack[:5]), {"SeriesDescription": "perfusion"}),
        (stills, single | {"SeriesDescription": "late enhancement", "TriggerTime": 600}),
        (stills, single | {"ImageType": ["DERIVED", "PRIMARY", "T1 MAP"]}),
        (spoilt(stack[1]), {"ImageType": ["ORIGINAL", "PRIMARY", "P"]}),
        (spoilt(middle), {"SequenceName": "*fl2d1_v150in"}),
        (spoilt(middle), {"ImageOrientationPatient": [0, 1, 0, 0, 0, -1], "SeriesDescription": "two chambers"}),
        (stills[:1], {"SOPClassUID": uid.SecondaryCaptureImageStorage}),
    ]
    images = [
        image for n, (part, values) in enumerate(series) for image in later(part, 2, SeriesNumber=60_000 + n, **values)
    ]
    return images + later(stills[:1], 2, SOPClassUID=uid.BasicTextSRStorage, Modality="SR", PixelData=None)


def _decimals(values):
    return [f"{value:.7f}" for value in values]


def _on_stack(change):
    def form(images):
        stack, others = loops(images)
        return change(stack) + others

    return form


def _numbered(images, numbers):
    return [changed([image], InstanceNumber=number)[0] for image, number in zip(images, numbers, strict=True)]


def _rescaled(images):
    def factor(image):
        return 1 + image.InstanceNumber % 2

    stretch = {"RescaleSlope": lambda image: 1 / factor(image), "RescaleIntercept": -100}
    return repainted(images, lambda pixels, image: (pixels + 100) * factor(image), **stretch)


def _with_repeat(stack, same_series, good_one_last):
    index = len(stack) // 2
    good = stack[index]
    # A later repeat that was broken off must lose to the earlier, complete one.
    first, second = (spoilt(good), good) if good_one_last else (good, spoilt(good)[:-3])
    values = {"InstanceNumber": lambda image: image.InstanceNumber + 1000}
    if same_series:
        values |= {"SeriesInstanceUID": good[0].SeriesInstanceUID, "SeriesNumber": good[0].SeriesNumber}
    return flat(stack[:index]) + first + flat(stack[index + 1 :]) + later(second, **values)


NO_TIMES = dict.fromkeys(("AcquisitionTime", "AcquisitionDateTime"))
# Each holds exactly the pixels of the original.
EQUIVALENT = {
    "shuffled": lambda images: random.Random(1).sample(images, len(images)),
    "twice": lambda images: images + images,
    "one series": _on_stack(lambda stack: new_series(flat(stack), SeriesNumber=3)),
    "a series per slice": _on_stack(
        lambda stack: flat(new_series(loop, SeriesNumber=99 - n) for n, loop in enumerate(stack))
    ),
    "enhanced, one file": _on_stack(lambda stack: [enhanced(flat(stack))]),
    "enhanced, a file per slice": _on_stack(lambda stack: [enhanced(loop, n + 1) for n, loop in enumerate(stack)]),
    "arbitrary numbers": lambda images: _numbered(images, random.Random(2).sample(range(1, 9999), len(images))),
    "apex first": _on_stack(lambda stack: _numbered(flat(stack[::-1]), range(1, len(flat(stack)) + 1))),
    "rescaled": _rescaled,
    "MONOCHROME1": lambda images: repainted(
        images, lambda pixels, _: 8191 - pixels, PhotometricInterpretation="MONOCHROME1"
    ),
    "among other series": _on_stack(lambda stack: flat(stack) + clutter(stack)),
    "repeat in a later series": _on_stack(lambda stack: _with_repeat(stack, False, True)),
    "repeat in the same series": _on_stack(lambda stack: _with_repeat(stack, True, True)),
    "repeat without times": _on_stack(lambda stack: changed(_with_repeat(stack, False, True), **NO_TIMES)),
    "repeat broken off": _on_stack(lambda stack: _with_repeat(stack, False, False)),
    "beside a derived copy": _on_stack(
        lambda s: flat(s) + later(spoilt(flat(s)), ImageType=["DERIVED", "SECONDARY", "M"])
    ),
    "beside a tagged stack": _on_stack(
        lambda stack: later(tagged(flat(stack)), hours=-1, SeriesNumber=1) + flat(stack)
    ),
    "Japanese names": lambda images: changed(
        images,
        SpecificCharacterSet=["", "ISO 2022 IR 87"],
        PatientName="Yamada^Tarou=山田^太郎",
        SeriesDescription="短軸",
    ),
    "rotated": lambda images: turned(images, 1),
    "transposed": lambda images: turned(images, transpose=True),
    "one slice rotated": _on_stack(lambda stack: flat(stack[:2]) + turned(stack[2], 3) + flat(stack[3:])),
}
