"""Faults whose message is written for the user, and so is shown without a traceback."""


class UserError(Exception):
    """Something that the user can put right. The message says what."""


class Rejection(UserError):
    """The input cannot be measured. The message is the reason that the result gives."""
