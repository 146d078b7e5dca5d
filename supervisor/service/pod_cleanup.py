"""What comes before a pod is deleted, and `gc`'s search for pods that no job holds."""

import time
from collections.abc import Mapping
from pathlib import Path

from ..core import setup
from ..launch.contract import Unreachable
from ..launch.kubernetes import Cluster, Kubectl
from ..protocol import messages as m
from ..protocol.text import count
from ..settings.config import Settings
from ..store.change import change_at
from ..store.leases import Lease
from .connection import WorkerConnection
from .live_job import LiveJob
from .pools import Pools, cluster_of

ARRIVAL = 30.0  # seconds for a worker in a pod that is running already


async def empty_pod(live: LiveJob, worker: WorkerConnection, lease: Lease, kubectl: Kubectl) -> list[str]:
    """Fetch what no checkpoint holds, and run the teardown. Returns notices."""
    job, name = live.job, lease.pool
    if name != job.files_on and name not in job.stale_worktrees:
        return []
    change = await live.read(lambda reader: change_at(reader, job.id, job.stale_worktrees.get(name)))
    teardown = live.settings().teardown if setup.needs_teardown(job, name) else None
    if not change.left_out and not teardown:
        return []
    state = (await live.shared.pools.pods(kubectl, since=time.monotonic())).get(lease.pod)
    if not state or state.phase != "ready":
        return []
    notices: list[str] = []
    try:
        await worker.connect(name, ARRIVAL, to_tidy=True)
        if change.left_out:
            archive = Path(job.plan.place.folder, "aside", f"{lease.pod}.tar")
            if packed := await worker.fetch_files([each.path for each in change.left_out], archive):
                notices.append(f"What could not land is kept in {archive}: {', '.join(packed)}")
        if teardown:
            order = m.RemoveWorktree(teardown=teardown, everything=True)
            notices += (await worker.order(order, m.WorktreeRemoved)).notices
    finally:
        await worker.close()
    return notices


async def delete_stray_pods(pools: Pools, settings: list[Settings], env: Mapping[str, str]) -> list[str]:
    """Delete the pods that carry this state folder's label and have no lease. Returns notices."""
    configured = [each.kubernetes for one in settings for each in one.workers.values() if each.kubernetes]
    clusters = [Cluster(each.context, each.namespace, env.get("KUBECONFIG", "")) for each in configured]
    clusters += [cluster_of(lease) for lease in pools.leases.values() if lease.pod]
    notices: list[str] = []
    for cluster in dict.fromkeys(clusters):
        kubectl = Kubectl(cluster, env)
        try:
            found = await pools.pods(kubectl, since=time.monotonic())
            held = {lease.pod for lease in pools.leases.values()}  # each was stored before its pod was made
            if strays := [
                pod for pod, state in found.items() if pod not in held and state.phase != "deleted"
            ]:
                await kubectl.delete(*strays)
                notices.append(f"Deleted {count(len(strays), 'pod')} that no job held: {', '.join(strays)}.")
        except Unreachable as error:
            notices.append(f"Could not look for pods that no job holds. {error}.")
    return list(dict.fromkeys(notices))
