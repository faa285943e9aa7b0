"""The part's name and that of its case's file, for code that must not load the libraries that read it."""

LONG_AXIS = "long_axis"
TRACED_FILE = "traced.npz"
