"""Trains the scar network."""
