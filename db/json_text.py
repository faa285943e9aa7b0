"""JSON can spell half of a surrogate pair, as a browser does for a cut emoji. No database or encoder takes that."""

import re

# Escaped backslashes and whole pairs are matched only to be passed over.
_HALVES = re.compile(
    rb"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})|(\xed[\xa0-\xbf][\x80-\xbf])", re.I
)


def well_formed(json: bytes) -> bytes:
    """Of the same length, with the replacement character for each half, whether escaped or encoded."""
    return _HALVES.sub(lambda found: rb"\ufffd" if found[1] else "\ufffd".encode() if found[2] else found[0], json)
