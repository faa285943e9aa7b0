"""Finds and loads the short-axis cine stack, and renders its results."""
