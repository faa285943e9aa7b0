"""What the report holds of the late enhancement."""

from pipeline.report.model import Report


class WithScar(Report):
    pass
