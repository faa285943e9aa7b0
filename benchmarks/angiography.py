"""One angiogram, and a whole run from its file to its SEG and SR. It needs CINENODE_DATA."""

import tempfile
from pathlib import Path

from benchmarks.common import hardware, median_seconds
from dicom_io.study.files import read_frames
from dicom_io.write.angio.pictures import render_pictures
from dicom_io.write.angio.render import render_measurements
from dicom_io.write.angio.stored import StoredAngio
from dicom_io.write.publication import OutputKind, Publication
from node.exams.registry import ANGIO
from pipeline.angio.analysis import Run, analyze
from pipeline.angio.models import load_models
from pipeline.inference.selection import Choice
from tests.support import needs
from tests.support.examining import exam_with, examine


def main():
    (path,), models = needs.data("dicom", "xa-rubo").rglob("*.DCM"), load_models(None, Choice())
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def whole_run():
            examine(exam_with(ANGIO, models), [path], folder)
            render_measurements(StoredAngio.load(folder), Publication())

        seconds = {f"A run of {len(read_frames(path, 'the run'))} frames, to SEG and SR": median_seconds(whole_run, 3)}
        stored = StoredAngio.load(folder)
    seconds["Its pages and PDF"] = median_seconds(lambda: render_pictures(stored, Publication(), set(OutputKind)), 3)
    seconds["One image"] = median_seconds(lambda: analyze(Run(stored.pixels[0][None]), models), 5)
    print(f"{hardware()}\n{models.backend}")
    for name, taken in seconds.items():
        print(f"{taken:6.2f} s  {name}")


if __name__ == "__main__":
    main()
