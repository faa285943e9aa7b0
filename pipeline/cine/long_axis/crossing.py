"""Where the slices of a stack cross a long-axis view."""

from dataclasses import dataclass

import numpy as np

from pipeline.cine.long_axis.borders import unit
from pipeline.cine.long_axis.view import View
from pipeline.imaging.arrays import Values
from pipeline.imaging.contours import Contours, Phase, Structure
from pipeline.imaging.planes import ImagePlane
from pipeline.imaging.regions import centroid

# How far a drawn line reaches to either side of the LV's axis. That takes in the RV.
LINE_REACH_MM = 65.0


@dataclass(frozen=True, eq=False)
class StackFrame:
    """A contoured stack in patient space."""

    planes: list[ImagePlane]
    # The normal of the slices, from the base to the apex.
    towards_apex: Values
    # The LV's axis at ED: its place in each slice, and its direction.
    centres: Values
    axis: Values

    @classmethod
    def of(cls, stack: Contours) -> "StackFrame":
        geometry = stack.geometry
        planes = [ImagePlane.of(geometry, stack.labels.shape, index) for index in range(stack.labels.shape[1])]
        rising = planes[0].normal * np.sign(planes[0].distance_mm(planes[-1].corner))
        slices, positions = stack.lv_slices(Phase.ED), np.array(geometry.slice_positions_mm)
        # The outflow tract pulls the first slice's centre aside.
        slices = slices[1:] if len(slices) > 3 else slices
        found = np.array([planes[index].in_patient(centre_of(stack, index, Structure.LV)) for index in slices])
        step = np.polyfit(positions[slices], found, 1)[0] if len(slices) > 2 else rising
        centres = found.mean(axis=0) + np.outer(positions - positions[slices].mean(), step)
        sense = 1 if stack.base_first else -1
        return cls(planes, sense * rising, centres, sense * unit(step))

    def depth_mm(self, places: Values) -> Values:
        """From the first slice, towards the apex."""
        return np.asarray((places - self.centres[0]) @ self.towards_apex)

    def crossings(self, plane: ImagePlane) -> tuple[Values, Values]:
        """For each slice, the place on the plane that is nearest to the LV's axis; and the direction of the lines."""
        direction = unit(np.cross(self.towards_apex, plane.normal))
        sideways = np.cross(direction, self.towards_apex)
        return self.centres - np.outer(plane.distance_mm(self.centres) / (sideways @ plane.normal), sideways), direction


def centre_of(stack: Contours, index: int, structure: Structure) -> Values:
    """At ED, as a point of the slice."""
    centre = centroid(stack.labels[Phase.ED, index] == structure)
    return np.asarray(((centre + 0.5) * stack.geometry.pixel_mm)[::-1])


def slice_lines(view: View, stack: Contours) -> Values:
    """By slice, the two ends of its line across the view, as points of the view."""
    middles, direction = StackFrame.of(stack).crossings(view.plane)
    return view.plane.in_image(middles[:, None] + np.outer((-LINE_REACH_MM, LINE_REACH_MM), direction))
