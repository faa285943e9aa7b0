"""How long each fit takes, and how near the maps come to the phantoms' known times."""

import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import hardware
from config.settings import Settings
from dicom_io.study.inventory import take_inventory
from dicom_io.write.maps.phantom_series import PROTOCOL, demonstration, map_series
from dicom_io.write.phantom_study import phantom_study
from node.exams.exam import Exam
from node.exams.part import Request
from node.exams.registry import MR
from node.exams.subject import Given
from pipeline.cine.phantom import WHOLE_EXAM
from pipeline.maps.fitting import Samples, fit
from pipeline.maps.phantom import LEVELS_MM, MappedPhantom
from pipeline.maps.summary import Kind
from tests.support import studies
from tests.support.maps import only_map, real, tubes

REPEATS = 5


def fit_times():
    drawn = MappedPhantom(shape=(256, 256), pixel_mm=1.1)
    for kind, (_, method, times_ms, _) in PROTOCOL.items():
        ordered = tuple(sorted(times_ms))
        images = drawn.images(method, ordered, LEVELS_MM[1], after_contrast=kind is Kind.POST_T1)
        started = time.process_time()
        for _ in range(REPEATS):
            fit(Samples(method, ordered, images))
        print(f"{kind.words}, {len(images)} images of 256 × 256: {(time.process_time() - started) / REPEATS:.3f} s")


def real_tubes():
    for name in ("t2-ge", "t2-philips"):
        found, reference = tubes(name, only_map(real(name))[1])
        print(f"{name}: the worst of {len(found)} tubes is {np.abs(found / reference - 1).max():.1%} off")
    name = "shmolli-siemens"
    ours, scanners = (tubes(name, only_map(real(name, count))[1])[0] for count in (5, None))
    ratios = (ours / scanners)[(scanners > 1000) & (scanners < 1400)]
    print(f"ShMOLLI's first five images: the worst of {len(ratios)} tubes is {np.abs(ratios - 1).max():.2%} off")


def beating_phantom(folder):
    drawn, cine = MappedPhantom(), phantom_study(WHOLE_EXAM, datetime.now(UTC).date())
    images, truth = demonstration(cine[0])
    # Only the first is not after contrast, so only its value is the study's.
    iron = studies.changed(map_series(cine[0], replace(drawn, t2_star_ms=3), Kind.T2_STAR), SeriesNumber=30)
    exam, request = Exam(MR, Settings(data_dir=folder)), Request(subject=Given(haematocrit=drawn.haematocrit))
    report = exam.examine(take_inventory(studies.save(cine + images + iron, folder / "in")), request, folder).report
    for key, value in (truth | {"ecv_pct": drawn.ecv_pct}).items():
        print(f"{key}: {report.measurements[key]:g}, and truly {value:.4g}")
    print(f"t2_star_ms: {report.map_slices[-1].regions['septum'].ms:g}, and truly 3")
    native = [each.ms for own in report.map_slices if own.kind is Kind.NATIVE_T1 for each in own.segments.values()]
    print(f"{len(native)} segments: native T1 {min(native):g} to {max(native):g} ms", end=", ")
    print(f"ECV {min(report.ecv_segments.values()):g} to {max(report.ecv_segments.values()):g}%")


if __name__ == "__main__":
    print(hardware())
    fit_times()
    real_tubes()
    with TemporaryDirectory() as scratch:
        beating_phantom(Path(scratch))
