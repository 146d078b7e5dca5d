"""What the supervisor's machine spends on each job that works elsewhere. The hosts are two real sshd on loopback."""

import time
from contextlib import closing

import psutil

from tests.remote.devbox import Farm
from tests.support.user import until

from . import agent
from .fixtures import SILENT, text
from .rig import Row


def run(rig):
    count = max(2, rig.agents // 5)
    with rig.user() as user, closing(Farm(user)) as farm:
        user.configure(workers={"farm": farm.settings(slots=count)})
        calls = {"calls": rig.samples, "files": ["README"], "output": text(0), "into": str(user.folder)}
        agent.install(user, "a", calls | {"gate": "go"}, *SILENT[1:])

        def start(jobs):
            for job in [user.run("a", "--on", "farm") for _ in range(jobs)]:
                user.step(job, kind="brief")

        start(1)
        supervisor = psutil.Process(user.client.supervisor().pid)
        memory, files, began = supervisor.memory_info().rss, supervisor.num_fds(), _cpu(supervisor)
        start(count)
        what = "For each remote job, the supervisor's"
        yield Row(f"{what} CPU time to start it", (_cpu(supervisor) - began) * 1000 / count)
        yield Row(f"{what} memory", max(0, supervisor.memory_info().rss - memory) / 1e6 / count, "MB")
        yield Row(f"{what} open files", (supervisor.num_fds() - files) / count, "files")
        launchers = [child for child in supervisor.children() if child.name() == "ssh"]
        assert len(launchers) == count + 1
        yield Row("Its `ssh`, resident", max(each.memory_info().rss for each in launchers) / 1e6, "MB")

        began, seconds = _cpu(supervisor, *launchers), rig.seconds / 10
        time.sleep(seconds)
        idle = (_cpu(supervisor, *launchers) - began) / seconds / len(launchers)
        yield Row("Both, while its agent is silent", idle * 100, "% of a core")

        began = _cpu(supervisor)
        (user.folder / "go").touch()
        for job in range(1, count + 2):
            until(lambda job=job: user.show(job)["todo"])
            assert len(user.steps(job, files=["README"], status="ok")) == rig.samples
        each = (_cpu(supervisor) - began) * 1000 / rig.samples / len(launchers)
        yield Row("The supervisor's CPU time for a remote call that edits a file", each)


def _cpu(*processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)
