"""The flow part."""

from pathlib import Path
from typing import TYPE_CHECKING

from node.exams.part import Examination, Findings, Part
from pipeline.report.model import Report

if TYPE_CHECKING:
    from dicom_io.study.inventory import Inventory


class Flow(Part[None, None, Findings]):
    name, title = "flow", "the flow"

    def applies_to(self, inventory: "Inventory") -> bool:
        return False

    def select(self, inventory: "Inventory") -> None:
        return None

    def draw(self, selection: None, examination: Examination) -> None:
        return None

    def measure(self, drawing: None, examination: Examination) -> Findings:
        return Findings()

    def present(self, findings: Findings, report: Report) -> Report:
        return report

    def store(self, findings: Findings, folder: Path, previous: Path | None) -> None:
        return None

    def load(self, folder: Path) -> None:
        return None
