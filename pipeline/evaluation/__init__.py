"""Metrics and statistics that any pipeline can use."""
