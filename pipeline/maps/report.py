"""What the report holds of the maps."""

from pipeline.report.model import Report


class WithMaps(Report):
    pass
