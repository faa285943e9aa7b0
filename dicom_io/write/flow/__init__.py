"""The flow in our objects."""
