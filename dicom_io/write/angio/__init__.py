"""The objects of an angiography result."""

# Where an angiogram's series numbers start among those of a version.
SERIES_OFFSET = 30
