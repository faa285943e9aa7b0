"""Trains the network that mends contours."""
