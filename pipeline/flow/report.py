"""What the report holds of the flow."""

from pipeline.report.model import Report


class WithFlow(Report):
    pass
