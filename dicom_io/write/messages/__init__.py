"""A signed report as the systems beyond the PACS take it. All of this is pure: the same input gives the same bytes."""
