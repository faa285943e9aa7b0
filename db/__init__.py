"""The database, which is the queue and the only record of state."""
