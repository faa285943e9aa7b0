"""The distances that readers measure with the caliper."""
