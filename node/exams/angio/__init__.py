"""Coronary angiograms, as the node runs them."""
