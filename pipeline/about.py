"""How the product names itself in every output."""

NAME = "cinenode"
VERSION = "0.1.0"
NOTICE = "Research software, not a medical device. Not for diagnosis or treatment."
