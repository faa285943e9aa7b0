"""A part that shows all that the room can show: colour, companions, graphs, tables, fields and bullseyes."""

from dataclasses import replace

import numpy as np

from dicom_io.study.repair import load_repaired
from dicom_io.study.roles import AcquisitionRole
from node.exams.bullseye import Bullseye, BullseyeState
from node.exams.canvas import (
    ORANGE,
    Canvas,
    Companion,
    Field,
    Graph,
    Label,
    Overlay,
    Row,
    Table,
    Tag,
    Trace,
)
from node.exams.segments import aha_segment
from node.exams.sketch import SketchEditor
from pipeline.imaging.annotation import CanvasId
from pipeline.imaging.colours import EMBER, ColourScale
from tests.support.toy_part import Halo

SPEED, HEAT = ColourScale.signed(150, "cm/s"), ColourScale(stops=EMBER, low=0, high=2000, unit="ms", blank=0)
STATES = [
    BullseyeState(value="0", name="Dull", colour="#ddeedd"),
    BullseyeState(value="1", name="Lit", colour="#ff9966"),
]


def speed_at(phase, phases):
    return 100 * np.cos(2 * np.pi * (phase - 1) / phases)


class Glow(Halo):
    """A view beside its speed, the same all over; and a still of the stack, 10 ms hotter for each mm across."""

    name, title = "glow", "the glow"
    labels = (Label(name="halo", filled=True),)

    def select(self, inventory):
        (view,), stack = (
            super().select(inventory),
            load_repaired(inventory.with_role(AcquisitionRole.STACK)[0].stack)[1],
        )
        phases = len(view.pixels)
        speed = np.ones_like(view.pixels) * speed_at(np.arange(phases) + 1, phases)[:, None, None, None]
        across_mm = (np.arange(stack.pixels.shape[3]) + 0.5) * stack.geometry.pixel_mm[1]
        heat = np.where(across_mm > 60, 10 * across_mm, 0) * np.ones_like(stack.pixels[:1])
        return [view, replace(view, pixels=speed.astype("f4")), replace(stack, pixels=heat.astype("f4"))]

    def editor(self, examination, draft, reader):
        return GlowEditor(self, examination, draft, reader)


class GlowEditor(SketchEditor):
    def __init__(self, part, examination, draft, reader):
        super().__init__(part, examination, draft, reader)
        self.choices, self.cine = draft.choices, examination.drawings["function"].cine

    def canvases(self):
        view, speed, heat = self.sketches
        of_speed = Companion.of(CanvasId("glow", speed.digest), "Speed", speed.series, view.series, dimmed=True)
        of_cine = Companion.of(
            CanvasId("function", self.cine.digest), "Cine", self.cine.series, heat.series, phase=1, outlines="own"
        )
        return [
            Canvas.of("glow", view.series, "Glow", Glow.labels, view.annotations, companions=[of_speed]),
            Canvas.of("glow", speed.series, "Speed", scale=SPEED, only_beside=True),
            Canvas.of("glow", heat.series, "Heat", heading="Glow", scale=HEAT, companions=[of_cine], first_slice=4),
        ]

    def fields(self, offer):
        return [Field(key="glow.gain", kind="number", title="Gain", part="glow", row="gain", standing=2)]

    def overlays(self, report):
        view, gain = self.sketches[0], self.choices.get("glow.gain", 2) or 1
        phases, seen = len(view.series.pixels), str(report and report.measurements["halo_cm2"])
        times = np.arange(phases) * view.series.times.frame_interval_ms
        curve = Trace(name="Halo", colour=ORANGE, values=gain * speed_at(np.arange(phases) + 1, phases), at=times)
        overlay = Overlay(
            part="glow",
            digest=view.digest,
            tags=[Tag(label="halo", text="Halo", counts=self.choices.get("glow.accepted") == seen)],
            fields=[Field(key="glow.accepted", kind="switch", title="Accepted", on=seen, label="halo", row="halo")],
            graphs=[Graph(title="Speed", across="Time, ms", up="cm/s", traces=[curve], phases_at=times)],
            tables=[
                Table(title="Ring", columns=["Peak"], rows=[Row(name="Halo", label="halo", cells=[f"{100 * gain}"])])
            ],
        )
        return [overlay]

    def describe(self, report):
        scored = [aha_segment(number, proposed="0") for number in range(1, 18)]
        heats = [aha_segment(number, text=f"{100 * number}", colour=HEAT.ink(100 * number)) for number in range(1, 17)]
        own = {"section": "glow", "choice": "glow.lit", "beside": "wall_motion", "standing": {"2": "1"}}
        return {
            "bullseyes": [
                Bullseye(key="lit", title="Light", states=STATES, segments=scored, **own),
                Bullseye(key="heat", section="glow", title="Heat, ms", segments=heats),
            ]
        }
