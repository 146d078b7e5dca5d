"""An effect that appends a line, under kill -9 at every point around it: never two lines."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from outlast.supervisor.client import new_job
from outlast.supervisor.protocol.commands import Answer, Resume, Revert
from outlast.supervisor.protocol.types import MOVING, Refusal

from ..support.user import until
from .killer import Killer, sweep

# In the order in which they are passed. A pair is the first such write after that point.
POINTS = [
    ("effect.unclaimed",),
    ("effect.unclaimed", "journal.uncommitted"),
    ("effect.unclaimed", "journal.committed"),
    ("effect.intended",),
    ("before_line",),
    ("after_line",),
    ("effect.ran",),
    ("effect.ran", "journal.uncommitted"),
    ("effect.ran", "journal.committed"),
    ("effect.settled",),
]
WAYS = {
    "stage": lambda append, probe: [("announce", "effect", {"run": append})],
    "probed": lambda append, probe: [("announce", "effect", {"run": append, "probe": probe})],
    "agent": lambda append, probe: [("write", "agent", {})],
}
VICTIMS = ["all", "worker", "supervisor"]
PAIRED = list(zip(WAYS, VICTIMS, strict=True))
UNPAIRED = [(way, victim) for way in WAYS for victim in VICTIMS if (way, victim) not in PAIRED]


class Scene:
    def __init__(self, user, way):
        self.user, self.killer, self.file = user, Killer(user), user.folder / "lines"
        self.file.touch()
        stop = "if mv $OUTLAST_FAULTS/{0} $OUTLAST_FAULTS/{0}.$$; then kill -STOP $$; fi"
        append = (
            f"{stop.format('before_line')}; echo $OUTLAST_JOB >> {self.file}; {stop.format('after_line')}"
        )
        script = user.folder / "append.sh"
        script.write_text(append)
        user.plain("a", f"outlast effect announce -- '. {script}' && touch work")
        user.workflow(*WAYS[way](append, f"grep -qx $OUTLAST_JOB {self.file}"))
        user.configure(limits={"retries": 5}, rules={"allow": [f". {script}"]})

    def lines(self, job):
        return self.file.read_text().split().count(str(job))

    def kill_at(self, points, victim, command):
        killer = self.killer
        killer.arm(points[0])
        with ThreadPoolExecutor() as pool:
            sending = pool.submit(command)
            for later in points[1:]:
                (pid,) = until(killer.frozen, points[0])
                (killer.faults / f"{points[0]}.{pid}").unlink()
                killer.arm(later)
                os.kill(pid, signal.SIGCONT)
            until(killer.frozen, points[-1])
            assert killer.kill(victim, points[-1])
            with suppress(Refusal):
                sending.result()

    def finish(self, job):
        """As a person would, who looks in the file when asked. Gives how often that was."""
        client, asked = self.user.client, 0
        while (shown := until(lambda: self._stopped(job)))["status"] != "completed":
            assert self.lines(job) <= 1
            if shown["status"] == "waiting_on_input":
                asked += 1
                client.send(
                    Answer(
                        request=int(shown["requests"][-1]["id"][1:]), text="yes" if self.lines(job) else "no"
                    )
                )
            else:
                assert shown["status"] == "interrupted", shown
                client.send(Resume(job=job))
        assert [each["state"] for each in shown["effects"]] == ["done"]
        return asked

    def _stopped(self, job):
        shown = self.user.show(job)
        if shown["status"] == "waiting":  # for a retry
            with suppress(Refusal):
                self.user.client.send(Resume(job=job))
        return shown["status"] not in MOVING and shown


@pytest.mark.parametrize(("way", "victim"), sweep(PAIRED, more=UNPAIRED))
def test_never_two_lines(user, way, victim):
    scene, asked = Scene(user, way), 0
    for job, points in enumerate(POINTS, 1):
        scene.kill_at(
            points,
            victim,
            lambda: new_job.start(user.client, user.repo, new_job.JobOptions(goal="Announce", agent="a")),
        )
        asked += scene.finish(job)
        assert scene.lines(job) == 1, points
    assert bool(asked) == (way != "probed")


def test_an_undo_that_was_cut_short_is_not_run_again(user):
    killer, file = Killer(user), user.folder / "lines"
    user.plain("a", "true")
    user.workflow(("announce", "effect", {"run": "true", "undo": f"echo >> {file}"}))
    user.ends(
        job := new_job.start(user.client, user.repo, new_job.JobOptions(goal="Announce", agent="a")).jobs[0]
    )
    killer.arm("undo.ran")
    with ThreadPoolExecutor() as pool:
        pool.submit(user.client.send, Revert(job=job))
        until(killer.frozen)
        assert killer.kill("all", "undo.ran")
    assert "was cut short, and may have run" in user.attempt("revert", job).stderr
    assert file.read_text() == "\n"
    assert [each["state"] for each in user.show(job)["effects"]] == ["done", "unknown"]
