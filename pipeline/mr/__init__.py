"""The whole MR exam, of which the cine is the first part."""
