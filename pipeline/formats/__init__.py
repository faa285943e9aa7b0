"""Research file formats."""
