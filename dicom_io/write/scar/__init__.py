"""The objects of late enhancement."""
