"""Coronary angiograms: artery segments and candidate stenoses."""
