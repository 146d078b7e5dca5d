"""`@frozen` declares what `@dataclass(frozen=True)` would, in a fifth of the time.

Every command builds these classes as it starts, and a dataclass compiles six methods of its own. This compiles
only `__init__`. It is pyright that keeps its fields from being assigned.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(*, kw_only: bool = False) -> Callable[[type[T]], type[T]]:
    def declare(cls: Any) -> Any:
        cls.__eq__, cls.__hash__, cls.__repr__ = _equals, _hash, _describe
        cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` makes one from the signature
        return dataclass(cls, kw_only=kw_only, eq=False, repr=False)

    return declare


def _equals(one: object, other: object) -> bool:
    return type(one) is type(other) and vars(one) == vars(other)


def _hash(one: object) -> int:
    return hash(frozenset(vars(one).items()))


def _describe(one: object) -> str:
    return f"{type(one).__name__}({', '.join(f'{name}={held!r}' for name, held in vars(one).items())})"
