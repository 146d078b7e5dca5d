"""The part of `gc` that gives back what a dead supervisor, or a cluster that was away, left in the pools."""

from contextlib import suppress

from ...launch.contract import Unreachable
from ...launch.kubernetes import Kubectl
from ...protocol.types import Refusal
from ...settings import config
from ...store import leases
from ..pod_cleanup import delete_stray_pods
from ..pools import cluster_of
from .context import CommandContext


async def release_unused(context: CommandContext) -> None:
    pools = context.shared.pools
    for lease in list(pools.leases.values()):
        try:
            await _release(context, lease)
        except Unreachable as error:
            context.notices.append(f"The pod {lease.pod} is left. {error}.")
    settings: list[config.Settings] = []
    for repo in [None, *await context.read(leases.repositories)]:
        with suppress(Refusal):  # a configuration that is broken names no cluster
            settings.append(config.load(context.shared.home, repo))
    context.notices += await delete_stray_pods(pools, settings, context.env)


async def _release(context: CommandContext, lease: leases.Lease) -> None:
    pools = context.shared.pools
    try:
        runner = context.jobs.runner(lease.job)
    except Refusal:  # the job has been deleted
        if lease.pod:
            await Kubectl(cluster_of(lease), context.env).delete(lease.pod)
        if lease.job in pools.leases:
            pools.remove(lease)
        return
    if runner.job.hold or not runner.task:  # a runner that has nothing to do gives its lease back
        await context.apply(runner, []).settled()
        if lease.job in pools.leases and not runner.task:
            raise Unreachable(f"`outlast trace {lease.job}` says why")
