"""The two-, three- and four-chamber views."""
