"""The only part of the node that knows one analysis from another."""
