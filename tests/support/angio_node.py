"""A served still node that reads angiograms, with the stand-in for their networks."""

from node.exams.registry import ANGIO
from pipeline.angio.phantom import phantom_run
from tests.support.angiograms import run_of
from tests.support.examining import exam_with
from tests.support.served_node import ServedNode
from tests.support.still_node import StillNode


class AngioNode(ServedNode):
    def __init__(self, folder, models):
        exam = exam_with(ANGIO, models)
        exam.enabled = True
        StillNode.__init__(self, folder, exam, angio={"enabled": True})


def runs(*series_numbers, frames=1):
    """Each has one candidate, and pixels of its own."""
    pixels = phantom_run(frames).clip(0, 240)
    return [image for number in series_numbers for image in run_of(pixels + number, SeriesNumber=number)]
