"""Makes an angiography bundle. Needs the `train` extra."""
