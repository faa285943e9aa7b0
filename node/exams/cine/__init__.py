"""Short-axis cine MRI, as the node runs it."""
