"""The part's name and those of its files, for code that must not load the libraries that read them."""

FUNCTION = "function"
SERIES_FILE = "series.packed"
# What the networks drew on the phases that are measured, and on their own choice of phases if that is another.
AUTOMATIC_FILE, AS_FOUND_FILE = "automatic.npz", "as_found.npz"
# An empty file, which says that the result's further parts stand without a stack.
NO_STACK_FILE = "no-stack"
CASE_FILES = ("result.json", "source.json", "views.npz")
