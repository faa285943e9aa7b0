"""`cinenode analyze`: the node's workers and parts, without its database."""
