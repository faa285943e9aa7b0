"""Gets results to their destinations."""
