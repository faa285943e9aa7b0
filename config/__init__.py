"""Typed settings, and the commented example file."""
