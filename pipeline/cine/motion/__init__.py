"""How each of the LV's 17 segments moves: what the node proposes, and what the reader says."""
