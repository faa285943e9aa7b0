"""The objects that are made of the maps."""
