"""The ventricles' size and function, from the short-axis cine stack."""
