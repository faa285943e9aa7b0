"""An edit changes one slice, so what was worked out from each of the others is remembered."""

import hashlib
from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from typing import TypeVar, TypeVarTuple

import numpy as np

Arguments = TypeVarTuple("Arguments")
Answer = TypeVar("Answer")


def remembered(work: Callable[[*Arguments], Answer]) -> Callable[[*Arguments], Answer]:
    """For a function of its arguments alone, whose answer nobody changes. An array counts by what it holds."""

    @lru_cache(maxsize=128)
    def kept_for(key: Hashable) -> list[Answer]:
        return []

    @wraps(work)
    def answer(*arguments: *Arguments) -> Answer:
        if not (kept := kept_for(tuple(map(_key, arguments)))):
            kept.append(work(*arguments))
        return kept[0]

    return answer


def _key(argument: object) -> object:
    if isinstance(argument, np.ndarray):
        return argument.dtype, argument.shape, hashlib.sha256(argument.tobytes()).digest()
    return type(argument), argument
