"""The page on which a cohort is checked at a glance."""
