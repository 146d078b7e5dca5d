"""Which steps lead to a given one. All the others were undone by a rewind."""

from collections.abc import Iterable
from itertools import pairwise

Span = tuple[int, int]  # first and last step


def lineage(rewinds: Iterable[tuple[int, int]], at: int) -> list[Span]:
    """The ancestors of step `at`, newest span first, given each rewind as (step, parent)."""
    spans: list[Span] = []
    for step, parent in sorted(rewinds, reverse=True):
        if step <= at:
            spans.append((step, at))
            at = parent
    return [*spans, (0, at)]


def undone(spans: list[Span]) -> list[Span]:
    """The spans between a lineage's own, newest first."""
    between = [(older[1] + 1, newer[0] - 1) for newer, older in pairwise(spans)]
    return [(first, last) for first, last in between if first <= last]


def contains(spans: list[Span], step: int) -> bool:
    return any(first <= step <= last for first, last in spans)
