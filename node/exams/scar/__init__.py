"""Late enhancement, as a part of the MR exam."""
