"""Measures an angiography bundle. Needs the `train` extra."""
