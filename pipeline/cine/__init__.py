"""Short-axis cine MRI: segment, measure, check, classify."""
