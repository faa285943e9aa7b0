"""The recipes that `cinenode train` knows."""

from dataclasses import dataclass

from pipeline.training.loop import Schedule
from pipeline.training.unets import Architecture, Design

SCOUT = "scout"
CLASSES = 4


@dataclass(frozen=True)
class Preset:
    networks: dict[str, Design]
    schedule: Schedule
    # The paper's input is the whole slice. Ours is a crop around the heart, which a scout network finds.
    whole_slices: bool
    validation_share: float
    internal_test_share: float = 0.0
    # Trains on, with every case, once the held-out ones have settled the choices.
    refit: bool = False
    alpha: float = 0.6


def _members(widths: tuple[int, ...], in_channels: int, dropout: float, half_resolution: bool) -> dict[str, Design]:
    return {kind.value: Design(kind, widths, in_channels, CLASSES, dropout, half_resolution) for kind in Architecture}


PRESETS = {
    "compact": Preset(
        networks={
            SCOUT: Design(Architecture.PLAIN, (16, 32, 48, 64, 96), 3, CLASSES, half_resolution=True),
            **_members((32, 64, 96, 128, 192), in_channels=3, dropout=0.0, half_resolution=True),
        },
        schedule=Schedule(learning_rate=3e-3, weight_decay=0.05, batch_size=32),
        whole_slices=False,
        validation_share=0.2,
        refit=True,
    ),
    "paper": Preset(
        networks=_members((64, 128, 256, 512, 1024), in_channels=1, dropout=0.1, half_resolution=False),
        schedule=Schedule(learning_rate=5e-5, weight_decay=1e-5, batch_size=16, epochs=50),
        whole_slices=True,
        validation_share=0.1,
        internal_test_share=0.1,
    ),
}
