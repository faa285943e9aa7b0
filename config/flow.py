"""The settings of the flow."""

from config.types import Section


class FlowSettings(Section):
    pass
