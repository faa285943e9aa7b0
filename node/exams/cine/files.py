"""The names of a cine result's files, for code that must not load the libraries that read them."""

SERIES_FILE, AUTOMATIC_FILE = "series.packed", "automatic.npz"
TRACED_FILE = "traced.npz"
CASE_FILES = ("result.json", "source.json", "views.npz", TRACED_FILE)
