"""Mends a ventricle on one image, from a reader's clicks."""
