"""Builds a cine bundle from labelled cases."""
