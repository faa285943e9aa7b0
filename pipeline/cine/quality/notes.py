"""Notes that are findings too, and so have a place in a section of the report."""

STROKES_DIFFER = "The LV and RV stroke volumes differ. A leaking valve, a shunt or a basal contour can cause this."
