"""T1, T2 and T2* maps: arrays in, findings out."""
