"""From a worker's name to the launcher that gets it."""

from ..core.pools import host_worker
from ..launch import ssh
from ..launch.contract import Launcher, Unreachable
from ..launch.local import LocalLauncher
from ..launch.pipe import PipeLauncher
from ..protocol.types import LOCAL
from ..settings.workers import WorkerSettings
from .live_job import LiveJob
from .pools import cluster_of


def for_worker(live: LiveJob, name: str) -> Launcher:
    processes = live.shared.processes
    if name == LOCAL:
        return LocalLauncher(processes)
    settings, host = _find(live, name)
    lease = live.shared.pools.leases.get(live.job.id)
    if settings and settings.command:
        return PipeLauncher(processes, name, settings.command, settings.silence)
    if settings and host:
        return PipeLauncher(
            processes, name, ssh.worker_command(host, settings.program or "outlast"), settings.silence
        )
    if settings and lease and lease.pod:
        cluster = cluster_of(lease)
        command = cluster.worker_command(lease.pod, settings.program or "outlast")
        return PipeLauncher(processes, name, command, settings.silence, cluster.environment({}))
    raise Unreachable(f"The configuration has no [workers.{name}]")


def settings_of(live: LiveJob, name: str) -> WorkerSettings | None:
    return _find(live, name)[0]


def is_cluster(live: LiveJob, name: str) -> bool:
    settings = settings_of(live, name)
    return bool(settings and settings.kubernetes)


def went_with_its_pod(live: LiveJob, name: str) -> bool:
    """Whether the job's worktree on that worker is no more."""
    lease = live.shared.pools.leases.get(live.job.id)
    return is_cluster(live, name) and not (lease and lease.pool == name)


def _find(live: LiveJob, name: str) -> tuple[WorkerSettings | None, str | None]:
    """A host that has been taken off its pool's list is still reached, to remove a worktree."""
    workers = live.settings().workers
    if name in workers:
        return workers[name], None
    for pool, settings in workers.items():
        if settings.hosts and name.startswith(prefix := host_worker(pool, "")):
            return settings, name.removeprefix(prefix)
    return None, None
