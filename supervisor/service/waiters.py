"""Wakes a job when another that it waits for has moved, so that waiting costs nothing."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager


class Waiters:
    def __init__(self) -> None:
        self._by_job = defaultdict[int, set[Callable[[], None]]](set)

    @contextmanager
    def watching(self, jobs: Iterable[int], wake: Callable[[], None]) -> Generator[None]:
        watched = set(jobs)
        for job in watched:
            self._by_job[job].add(wake)
        try:
            yield
        finally:
            for job in watched:
                self._by_job[job].discard(wake)
                if not self._by_job[job]:
                    del self._by_job[job]

    def has_any(self, job: int) -> bool:
        return job in self._by_job

    def wake(self, job: int) -> None:
        for wake in self._by_job.get(job, ()):
            wake()
