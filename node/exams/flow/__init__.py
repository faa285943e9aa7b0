"""Phase-contrast flow, as a part of the MR exam."""
