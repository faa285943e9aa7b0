"""The settings of the late enhancement."""

from config.types import Section


class ScarSettings(Section):
    pass
