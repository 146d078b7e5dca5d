"""Many jobs that wait for another."""

import time

import psutil
from outlast.supervisor.client import new_job

from .rig import Row


def run(rig):
    with rig.user() as user:
        user.plain("first", "outlast report halt Not yet.")
        first = user.run("first")
        user.ends(first, "blocked")
        for index in range(rig.jobs):  # half wait for that job, and half for another that waits
            options = new_job.JobOptions(
                goal="Do the work", agent="first", after=(first + index // 2 * (index % 2),)
            )
            new_job.start(user.client, user.repo, options)
        assert [job["status"] for job in user("ls")] == ["blocked", *["waiting"] * rig.jobs]
        supervisor, seconds = psutil.Process(user.client.supervisor().pid), rig.seconds / 10
        before = sum(supervisor.cpu_times()[:2])
        time.sleep(seconds)
        share = (sum(supervisor.cpu_times()[:2]) - before) / seconds * 100
    yield Row(f"The supervisor, while {rig.jobs:,} jobs wait for others", share, "% of a core", most=1)
