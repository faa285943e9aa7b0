"""T1, T2 and T2* maps, as a part of the MR exam."""
