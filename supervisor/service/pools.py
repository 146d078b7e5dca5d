"""What all jobs share of the pools: the leases, the line for each pool, and what is known of hosts and pods."""

import asyncio
import time
import uuid
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

from ..core.pools import Outage
from ..launch.kubernetes import Cluster, Kubectl, PodState
from ..protocol.text import digest
from ..store import leases
from ..store.journal import Journal
from ..store.leases import Lease
from ..store.reader import reading
from ..system import faults
from ..system.home import Home


class Pools:
    def __init__(self, home: Home, journal: Journal) -> None:
        self._home, self._journal = home, journal
        with reading(home.database) as reader:
            self.leases = {lease.job: lease for lease in leases.held(reader)}
        self.outages: dict[str, dict[str, Outage]] = defaultdict(dict)  # by pool and host
        self._line: dict[
            int, tuple[str, Callable[[], None]]
        ] = {}  # each waiting job's pool, and how to wake it
        self._listings: dict[Cluster, tuple[float, dict[str, PodState]]] = {}
        self._listing: dict[Cluster, asyncio.Lock] = defaultdict(asyncio.Lock)

    @cached_property
    def store_label(self) -> str:
        """Marks our pods. Another person's state folder has another, and so has a copy of this one."""
        path = self._home.state / "pool-token"
        if not path.exists():
            path.with_suffix(".new").write_text(uuid.uuid4().hex)
            path.with_suffix(".new").replace(path)
        return digest(f"{path.read_text()}\n{self._home.state}")[:16]

    def in_pool(self, pool: str) -> list[Lease]:
        return [lease for lease in self.leases.values() if lease.pool == pool]

    async def add(self, lease: Lease) -> None:
        """It is on disk before anything is asked of another machine."""
        self.leases[lease.job] = lease
        self._journal.execute(leases.add(lease))
        await self._journal.flush()
        faults.reach("lease.stored")

    def remove(self, lease: Lease) -> None:
        del self.leases[lease.job]
        self._journal.execute(leases.remove(lease))
        if self._first(lease.pool) != lease.job:
            self._wake_first(lease.pool)

    def join_line(self, job: int, pool: str, wake: Callable[[], None]) -> bool:
        """True if it is the job's turn, which goes to the oldest. `wake` is called when that may have changed."""
        if job in self._line and self._line[job][0] != pool:
            self.leave_line(job)
        self._line[job] = pool, wake
        return job == self._first(pool)

    def leave_line(self, job: int) -> None:
        if waiting := self._line.pop(job, None):
            self._wake_first(waiting[0])

    async def pods(self, kubectl: Kubectl, *, since: float) -> dict[str, PodState]:
        """Our pods, as of that monotonic time or later. However many jobs ask, one kubectl runs at a time."""
        cluster = kubectl.cluster
        async with self._listing[cluster]:
            if cluster not in self._listings or self._listings[cluster][0] < since:
                self._listings[cluster] = time.monotonic(), await kubectl.pods(self.store_label)
            return self._listings[cluster][1]

    def _first(self, pool: str) -> int | None:
        return min((job for job, (wanted, _) in self._line.items() if wanted == pool), default=None)

    def _wake_first(self, pool: str) -> None:
        if (job := self._first(pool)) is not None:
            self._line[job][1]()


def cluster_of(lease: Lease) -> Cluster:
    return Cluster(lease.context, lease.namespace, lease.kubeconfig)
