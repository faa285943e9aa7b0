"""Phase-contrast flow: arrays in, findings out."""
