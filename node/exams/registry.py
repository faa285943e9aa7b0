"""Every exam, and its parts. To add a part, write its class and name it here."""

from config.settings import Settings
from dicom_io.limits import MR_CLASSES, XA_CLASSES
from node.exams.angio.part import Coronaries
from node.exams.angio.presentation import AngioPresentation
from node.exams.distances.part import Distances
from node.exams.exam import Exam, ExamKind, Exams
from node.exams.flow.part import Flow
from node.exams.function.part import Function
from node.exams.long_axis.part import LongAxis
from node.exams.maps.part import Maps
from node.exams.mr.presentation import MrPresentation
from node.exams.scar.part import Scar
from pipeline.angio.result import AngioReport
from pipeline.mr.report import MrReport

MR_PARTS = (Function, LongAxis, Flow, Scar, Maps, Distances)
MR = ExamKind("cine", MR_CLASSES, MR_PARTS, MrReport, MrPresentation(), takes_contours=True)
ANGIO = ExamKind("angio", XA_CLASSES, (Coronaries,), AngioReport, AngioPresentation(), captured_modality="XA")
# The first explains itself when an input of `cinenode analyze` suits none.
REGISTERED = [MR, ANGIO]


def all_exams(settings: Settings) -> Exams:
    return {kind.name: Exam(kind, settings) for kind in REGISTERED}


def enabled(exams: Exams) -> Exams:
    return {name: exam for name, exam in exams.items() if exam.enabled}
