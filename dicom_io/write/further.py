"""What a further part adds to the objects of an exam."""

from collections.abc import Sequence
from dataclasses import dataclass

from dicom_io.write.structured_report import Group
from dicom_io.write.writer import Output


@dataclass(frozen=True)
class Written:
    # Images, SEGs and maps, each with a name that no other part gives. The exam stamps them with their patient.
    outputs: Sequence[Output] = ()
    # For the SR. Without any, the numbers of the part's section are written as they are.
    groups: Sequence[Group] = ()
