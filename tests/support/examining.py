"""The node's route from files to findings, in this process."""

from tempfile import TemporaryDirectory

from config.settings import Settings
from dicom_io.study.inventory import take_inventory
from node.exams import route
from node.exams.interface import Request

# For the networks that an analysis compiles.
SCRATCH = TemporaryDirectory()


def analysis_with(kind, models):
    analysis = kind(Settings(data_dir=SCRATCH.name))
    analysis.models = models
    return analysis


def examine(analysis, paths, folder, superseded=None, **request):
    return route.examine(analysis, analysis.select(take_inventory(paths, superseded)), Request(folder, **request))
