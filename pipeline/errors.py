"""Faults whose message is written for the user, and so is shown without a traceback."""


class UserError(Exception):
    """Something that the user can put right. The message says what."""


class Rejection(UserError):
    """The input cannot be measured. The message is the reason that the result gives."""

    @property
    def as_clause(self) -> str:
        """Completes "Left out because …"."""
        return str(self)[0].lower() + str(self)[1:-1]
