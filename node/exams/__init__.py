"""Exams, and the parts that they are made of. Nothing else in the node knows one from another."""
