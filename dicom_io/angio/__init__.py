"""Selects and loads coronary angiograms, and writes what is found in them."""
