"""What the database shares with the exams. A worker can import it without loading SQLAlchemy."""


class NotAllowed(Exception):
    """The action does not fit the state of things. The message says why."""
