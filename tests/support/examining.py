"""The node's route from files to findings, in this process."""

from tempfile import TemporaryDirectory

from config.settings import Settings
from dicom_io.study.inventory import take_inventory
from node.exams.exam import Exam
from node.exams.part import Request

# For the networks that an exam compiles.
SCRATCH = TemporaryDirectory()


def exam_with(kind, models):
    exam = Exam(kind, Settings(data_dir=SCRATCH.name))
    exam.first.models = models
    return exam


def examine(exam, paths, folder, superseded=None, **request):
    return exam.examine(take_inventory(paths, superseded), Request(**request), folder)
