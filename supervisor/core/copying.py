"""Copies a frozen dataclass with some fields changed."""

from typing import TypeVar

T = TypeVar("T")


def replace(state: T, /, **changes: object) -> T:
    """Like `dataclasses.replace`, which sets a job's sixty fields one by one and is slow for that."""
    if not changes.keys() <= vars(state).keys():
        raise TypeError(f"{type(state).__name__} lacks one of the fields {', '.join(changes)}")
    copy = object.__new__(type(state))
    vars(copy).update(vars(state), **changes)
    return copy
