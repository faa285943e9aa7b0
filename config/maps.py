"""The settings of the maps."""

from config.types import Section


class MapsSettings(Section):
    pass
