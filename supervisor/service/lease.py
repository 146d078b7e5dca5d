"""One job's place in a pool: waiting for it, taking it, and giving it back."""

import asyncio
import time
import uuid
from collections import Counter
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path

from ..core import pools
from ..core.job import Job
from ..launch.contract import Unreachable, WorkerError, WorkerLost
from ..launch.kubernetes import Cluster, Kubectl, NoAnswer, NoQuota, PodState
from ..protocol.types import LOCAL, Refusal
from ..settings.workers import KubernetesSettings, WorkerSettings
from ..store.leases import Lease
from ..system import faults
from .connection import WorkerConnection
from .live_job import LiveJob
from .pod_cleanup import empty_pod
from .pools import cluster_of

QUICK_LOOK, SLOW_LOOK = 1.0, 5.0  # seconds between looks at a cluster, at first and after a while
QUICK_LOOKS = 30
BEHIND = "older jobs are ahead of it"


class JobLease:
    def __init__(self, live: LiveJob, worker: WorkerConnection, wake: Callable[[], None]) -> None:
        self._live, self._worker, self._wake = live, worker, wake
        self._pools = live.shared.pools
        self._alarm: asyncio.Task[None] | None = None
        self._left: Lease | None = None  # the trace says already that it could not be given back
        self._pod_is_new = False  # we made it, and have not seen it ready

    @property
    def held(self) -> Lease | None:
        return self._pools.leases.get(self._job.id)

    @property
    def in_use(self) -> bool:
        """False for a lease that is only still there because its pod could not be deleted."""
        return self.held is not None and self.held.pool == self._job.next_worker_configured

    async def acquire(self) -> bool:
        """True if the next attempt has its place, or needs none. Otherwise `wake` is called when to ask again."""
        await self.release_unless_needed()
        name = self._job.next_worker_configured
        settings = None if name == LOCAL else self._live.settings().workers.get(name)
        if settings is None or settings.command:
            self._pools.leave_line(self._job.id)
            return True
        if self.held and self._worker.handle and self._worker.handle.name == self._job.next_worker:
            return True
        if settings.kubernetes:
            why = await self._get_pod_or_retry(name, settings, settings.kubernetes)
        else:
            why = await self._get_host(name, settings.hosts or [], settings.slots or 1)
        if why:
            self._live.append(pools.waits(self._job, why))
            return False
        assert self.held
        self._pools.leave_line(self._job.id)
        self._live.append(pools.placed(self._job, self.held.host or None))
        return True

    def pass_over_host(self, why: str) -> bool:
        """The job's worker could not be had. False unless that was a pool's host, for which another will do."""
        lease = self.held
        if not lease or not lease.host or self._job.hold or self._job.operation:
            return False
        outages = self._pools.outages[lease.pool]
        outages[lease.host] = pools.outage(outages.get(lease.host), why, time.time())
        self._pools.remove(lease)
        self._live.append(pools.passed_over(why))
        return True

    async def release_unless_needed(self) -> None:
        """It raises nothing. A pod that cannot be deleted keeps its lease, for `gc` or the next supervisor."""
        if self._alarm:
            self._alarm.cancel()
        job, lease, now = self._job, self.held, time.time()
        if not pools.keeps_lease(job, job.worker, now):
            self._pools.leave_line(job.id)
        if lease and (self._live.deleted or not pools.keeps_lease(job, lease.pool, now)):
            try:
                await self._release(lease)
            except (Unreachable, WorkerError, WorkerLost, Refusal, OSError) as error:
                if not self._live.deleted and self._left != lease:
                    self._left = lease
                    self._live.append(pools.pod_kept(lease.pod, str(error) or "its link was lost"))

    @property
    def _job(self) -> Job:
        return self._live.job

    async def _release(self, lease: Lease) -> None:
        if self._worker.handle and self._worker.handle.name != LOCAL:
            await self._worker.close()
        if lease.pod:
            kubectl, deleted = self._kubectl(lease), self._live.deleted
            notices = [] if deleted else await empty_pod(self._live, self._worker, lease, kubectl)
            await kubectl.delete(lease.pod)
            faults.reach("lease.released")
            if not deleted:
                self._live.append(pools.pod_released(lease.pod, notices))
        self._pools.remove(lease)

    async def _give_up(self, lease: Lease) -> None:
        """The job is to work elsewhere, and a cluster that does not answer must not hold it back."""
        try:
            await self._release(lease)
        except Unreachable as error:
            self._pools.remove(lease)
            self._live.append(pools.pod_kept(lease.pod, str(error)))

    # Hosts

    async def _get_host(self, pool: str, hosts: list[str], slots: int) -> str | None:
        """Gives why the job must wait, if so."""
        if lease := self.held:
            if lease.pool == pool and lease.host in hosts:
                return None
            await self._give_up(lease)
        now, down = time.time(), self._pools.outages[pool]
        taken = Counter(lease.host for lease in self._pools.in_pool(pool))
        host = pools.choose_host(self._job, hosts, slots, taken, down, now)
        our_turn = self._pools.join_line(self._job.id, pool, self._wake)
        if host and our_turn:
            await self._pools.add(Lease(self._job.id, pool, host=host))
            return None
        if retries := [outage.until - now for outage in down.values() if outage.until > now]:
            self._wake_after(asyncio.sleep(min(retries)))
        return BEHIND if host else pools.why_no_host(hosts, down, now)

    # Pods

    async def _get_pod_or_retry(
        self, pool: str, settings: WorkerSettings, kubernetes: KubernetesSettings
    ) -> str | None:
        """A job that is waiting for room sits out a cluster that does not answer."""
        try:
            return await self._get_pod(pool, settings.slots, kubernetes)
        except PodEnded:
            raise
        except (NoQuota, Unreachable) as error:
            if isinstance(error, Unreachable) and not self._job.room_wanted:
                self._pools.leave_line(self._job.id)
                raise
            self._wake_after(asyncio.sleep(SLOW_LOOK))
            return str(error)

    async def _get_pod(self, pool: str, slots: int | None, kubernetes: KubernetesSettings) -> str | None:
        """Gives why the job must wait, if so."""
        if (lease := self.held) and not _is_in(lease, pool, kubernetes):
            await self._give_up(lease)
        if (lease := self.held) and (state := await self._state_of(lease, time.monotonic())):
            self._pools.leave_line(self._job.id)
            if state.phase == "ready":
                self._pod_is_new = False
                return None
            if state.phase == "pending":
                self._wake_after(self._change_from(state, lease))
                return state.why
            await self._release(lease)
            if self._pod_is_new and state.phase == "ended":
                raise PodEnded(
                    f"The pod {lease.pod} ended as it started ({state.why}). Its command must keep running"
                )
        our_turn = self._pools.join_line(self._job.id, pool, self._wake)
        if not self.held and slots and len(self._pools.in_pool(pool)) >= slots:
            return "every slot is taken"
        if not our_turn:
            return BEHIND
        lease = self.held or await self._name_pod(pool, kubernetes)
        template = self._live.shared.home.config.parent / Path(kubernetes.pod).expanduser()
        try:
            await self._kubectl(lease).create(template, lease.pod, self._pools.store_label, lease.job)
        except (NoQuota, Unreachable) as error:
            if not isinstance(
                error, NoAnswer
            ):  # there is no pod, and we may not even be allowed to delete one
                self._pools.remove(lease)
            raise
        faults.reach("lease.acquired")
        self._pod_is_new = True
        self._pools.leave_line(self._job.id)
        self._wake()
        return "its pod is starting"

    async def _name_pod(self, pool: str, kubernetes: KubernetesSettings) -> Lease:
        env, job = self._live.env, self._job.id
        given = Cluster(kubernetes.context, kubernetes.namespace, env.get("KUBECONFIG", ""))
        cluster = await Kubectl(given, env).pinned()
        pod = f"outlast-{job}-{uuid.uuid4().hex[:8]}"
        lease = Lease(job, pool, "", pod, cluster.context, cluster.namespace, cluster.kubeconfig)
        await self._pools.add(lease)
        return lease

    async def _state_of(self, lease: Lease, since: float) -> PodState | None:
        return (await self._pools.pods(self._kubectl(lease), since=since)).get(lease.pod)

    async def _change_from(self, state: PodState, lease: Lease) -> None:
        looks = 0
        with suppress(Unreachable):  # the job will meet that itself
            while True:
                since, looks = time.monotonic(), looks + 1
                await asyncio.sleep(QUICK_LOOK if looks <= QUICK_LOOKS else SLOW_LOOK)
                if await self._state_of(lease, since) != state:
                    return

    def _kubectl(self, lease: Lease) -> Kubectl:
        return Kubectl(cluster_of(lease), self._live.env)

    def _wake_after(self, waiting: Coroutine[None, None, None]) -> None:
        self._alarm = self._live.shared.tasks.create_task(waiting)
        self._alarm.add_done_callback(lambda alarm: alarm.cancelled() or self._wake())


def _is_in(lease: Lease, pool: str, kubernetes: KubernetesSettings) -> bool:
    named = kubernetes.context in ("", lease.context) and kubernetes.namespace in ("", lease.namespace)
    return bool(lease.pod) and lease.pool == pool and named


class PodEnded(Unreachable):
    """Another pod from the same template would do the same, so the job does not wait for one."""
