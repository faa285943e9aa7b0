"""Learning from the signed cases, as the dashboard offers it."""
