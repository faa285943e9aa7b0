"""How a worker's task can fail, other than with a message for the user."""

import errno


class WorkerFault(Exception):
    """The worker crashed, hung or ran out of memory. It has been replaced, if it needed to be."""


class Hindrance(WorkerFault):
    """The study is not at fault: the disk is full, or no worker could be started."""


class Spoilt(WorkerFault):
    """The worker lives, but after such an error nothing in it can be trusted. A CUDA fault lasts until its exit."""

    def __init__(self, message: str, backend: str | None = None) -> None:
        super().__init__(message)
        # The GPU back end that raised the error, if one did.
        self.backend = backend


def is_out_of_space(error: BaseException | None) -> bool:
    """pydicom raises such an error anew, without its number."""
    if error is None:
        return False
    return getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) or is_out_of_space(
        error.__cause__
    )
