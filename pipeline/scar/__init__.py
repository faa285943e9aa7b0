"""Late gadolinium enhancement: the LV and its scar, on a short-axis stack."""
