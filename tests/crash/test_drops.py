"""kill -9 at each named point of a drop."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from outlast.supervisor.protocol.commands import Drop, Ping, Resume
from outlast.supervisor.protocol.types import MOVING, Refusal

from ..support.user import report, shell, until
from .killer import Killer, sweep
from .operations.base import RESTORING

LINES = "".join(f"{n}\n" for n in range(20 * len(RESTORING)))


@pytest.mark.parametrize("victim", sweep(["all"], more=["worker"]))
def test_a_drop_happens_once_and_as_one_step(user, victim):
    killer = Killer(user)
    user.commit({"shared": LINES} | {f"gone{n}": "Needed.\n" for n in range(len(RESTORING))})
    calls = [
        f"echo {n} > bad{n}; rm gone{n}; sed -i '{20 * n + 5}s/.*/bad/' shared" for n in range(len(RESTORING))
    ]
    user.scripted("one", *map(shell, calls), shell("echo kept >> shared"), report())
    user.client.send(Ping())  # the killer looks for a supervisor that this process has started
    job = user.run("one", "--check", "true")
    user.ends(job)
    steps = [step["step"] for step in user.steps(job, kind="tool")]

    def kill_during(command, point):
        killer.arm(point)
        with ThreadPoolExecutor() as pool:
            sending = pool.submit(user.client.send, command)
            until(lambda: killer.frozen() or sending.done(), point)
            assert killer.frozen(), sending.result()
            assert killer.kill(victim, point)
            with suppress(Refusal):
                sending.result()

    for n, point in enumerate(RESTORING):
        kill_during(Drop(job=job, step=steps[n]), point)
        if point == "restore.writing" and victim == "all":  # and again, while it recovers
            kill_during(Ping(), "drop.taken_back")
        user.client.send(Ping())
        until(lambda: user.show(job)["status"] not in MOVING)
        if user.show(job)["status"] == "interrupted":
            user.client.send(Resume(job=job))
        assert user.ends(job)["checks"] == "passed"
        drops = [step["files"] for step in user.steps(job) if step["title"].startswith("drop step")]
        assert drops == [[f"bad{each}", f"gone{each}", "shared"] for each in range(n + 1)], point

    assert user.files(job) == {"shared": LINES + "kept\n"} | {
        f"gone{n}": "Needed.\n" for n in range(len(RESTORING))
    }
