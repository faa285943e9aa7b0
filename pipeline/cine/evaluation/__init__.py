"""Measures a cine bundle on labelled cases."""
