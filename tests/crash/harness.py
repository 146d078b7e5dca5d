"""kill -9 at random moments and at named points, with real processes.

    python -m tests.crash.harness KILLS [SEED]

The seed fixes what is done and who is killed. Where a random moment falls also depends on the machine.
"""

import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
from outlast.supervisor.core.checkpoint import File
from outlast.supervisor.core.words import MOVING, Refusal
from outlast.supervisor.service import checkout
from outlast.supervisor.store import jobs, verify

from ..support import sealed
from ..support.user import User, gone, note, report, shell, until

CALLS = 4
FINAL = {f"part/{n}/value": f"value {n}\n" for n in range(CALLS)}
FINAL |= {"last": f"last {CALLS - 1}\n", f"scrap/{CALLS - 1}/file": "scrap\n"}
CHECK = f"test -e part/{CALLS - 1}/value"

ALWAYS = ["journal.uncommitted", "journal.committed", "worker.looked"]
WORKING = ["attempt.started", "attempt.unconcluded", "worker.committed"]
RESTORING = [
    "restore.intended",
    "restore.deleted",
    "restore.writing",
    "restore.written",
    "restore.unrecorded",
]
# Each operation, and the named points that it passes.
OPERATIONS = {
    "run": [*ALWAYS, *WORKING, "worktree.added"],
    "swap": [*ALWAYS, *WORKING, *RESTORING],
    "rewind": [*ALWAYS, *RESTORING],
    "fork": [*ALWAYS, *WORKING, "worktree.added"],
}
VICTIMS = ["supervisor", "worker", "agent", "all"]


class Harness:
    def __init__(self, user, seed):
        self.user = user
        self.random = random.Random(seed)
        self.tally = Counter()
        self.faults = user.folder / "faults"
        self.faults.mkdir()
        self.seen = {}  # (job, step): the step as a client first saw it finished, or last saw it running
        self.listed = None
        self.job = None
        user.env["OUTLAST_FAULTS"] = str(self.faults)
        user.configure(limits={"retries": 5})
        calls = [shell(f"sh {Path(__file__).with_name('agent.sh')} {n}") for n in range(CALLS)]
        for name in ("one", "two"):
            user.scripted(
                name, {"say": "Working."}, *calls[:2], note("decision", "Go on."), *calls[2:], report()
            )

    def random_round(self):
        operation = self.random.choice(list(OPERATIONS)) if self.job else "run"
        point = self.random.choice(OPERATIONS[operation]) if self.random.random() < 0.5 else None
        return self.round(operation, point, self.random.choice(VICTIMS))

    def round(self, operation, point, victim):
        """One operation, one kill, and every check. False if the victim was not there to be killed."""
        dice = random.Random(self.random.random())
        command = self._prepare(operation, point, dice)
        if point:
            (self.faults / point).touch()
        with ThreadPoolExecutor() as pool:
            sending = pool.submit(command)
            self._await_moment(point, victim, sending, dice)
            killed = self._kill(victim, point)
            with suppress(Refusal):
                sending.result()
        self._look()
        self._recover()
        self._check()
        for job in self._jobs():
            if job["status"] != "completed":
                self._finish(job["id"])
        self._check()
        self.job = max((job["id"] for job in self._jobs()), default=None)
        if killed:
            self.tally.update(["kills", operation, victim, point or "random moment"])
        return killed

    def _prepare(self, operation, point, dice):
        client, job = self.user.client, self.job
        if operation == "run":
            return lambda: checkout.run(client, self.user.repo, "Work", agent="one", checks=[CHECK])
        steps = self.user.steps(job)
        at = dice.randrange(len(steps))
        if point in RESTORING:  # a step with some of the calls' files, so that the restore deletes and writes
            at = next(step["step"] for step in steps if "part/1/value" in step["files"])
        elif dice.random() < 0.5:  # so that there is a live agent to stop first
            client.send("tell", job=job, text="Once more.")
        fields = {"swap": {"agent": "two"}, "fork": {"agents": ["two"]}}.get(operation, {})
        return lambda: client.send(operation, job=job, at=at, **fields)

    def _await_moment(self, point, victim, sending, dice):
        def over():
            done = sending.done()
            return not any(job["status"] in MOVING for job in self._look()) and done

        if point:
            until(lambda: self._frozen() or over(), point)
            return
        until(lambda: self._victims(victim) or over(), victim)
        deadline = time.monotonic() + dice.uniform(0, 1.5) * dice.random()
        until(lambda: over() or time.monotonic() > deadline)

    def _frozen(self):
        pids = [int(path.suffix[1:]) for path in self.faults.iterdir() if path.suffix[1:].isdigit()]
        return [pid for pid in pids if psutil.Process(pid).status() == psutil.STATUS_STOPPED]

    def _victims(self, victim):
        """Found from the supervisor that holds this state folder downwards, so they are all ours."""
        state = str(self.user.home.state)
        found = {"supervisor": [], "worker": [], "agent": []}
        for supervisor in psutil.Process().children():
            with suppress(psutil.Error):
                if state in supervisor.cmdline():
                    found["supervisor"].append(supervisor)
                    for process in supervisor.children(recursive=True):
                        with suppress(psutil.Error):
                            words = process.cmdline()
                            found["worker"] += [process] if "outlast.supervisor.worker" in words else []
                            found["agent"] += [process] if "outlast.adapters.scripted" in words else []
        return [each for name, processes in found.items() for each in processes if victim in (name, "all")]

    def _kill(self, victim, point):
        if point:
            with suppress(FileNotFoundError):
                (self.faults / point).unlink()
        frozen = until(self._frozen) if any(self.faults.iterdir()) else []
        victims = self._victims(victim) if frozen or not point else []
        for process in victims:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        until(lambda: all(gone(process.pid) for process in victims))
        for path in list(self.faults.iterdir()):
            path.unlink()
        for pid in frozen:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)
        return bool(victims)

    def _recover(self):
        """Any command starts a supervisor, which recovers. If the old one lives, it does so by itself."""
        self.user.client.send("ping")

        def still():
            for job in (listed := self._look()):
                if job["status"] == "waiting":  # spare the back-off
                    self.user.client.send("resume", job=job["id"])
            return not any(job["status"] in MOVING for job in listed)

        until(still, "the jobs to stop moving")
        assert not self.user.processes(), "a process was left"

    def _finish(self, job):
        shown = self.user.show(job)
        assert shown["status"] in ("paused", "interrupted"), shown
        self.user.client.send("resume", job=job)
        self._recover()
        assert self.user.show(job)["status"] == "completed", self.user.text("trace", job)

    def _jobs(self):
        """The job in hand, and any that has come since."""
        with self.user.client.read() as reader:
            return [job for job in jobs.listing(reader) if job["id"] >= (self.job or 0)]

    def _look(self, again=False):
        """As a client: note each step, and compare it with what was seen before."""
        listed = self._jobs()
        if listed == self.listed and not again:
            return listed
        self.listed = listed
        present = {(job["id"], s["step"]): s for job in listed for s in self.user.steps(job["id"])}
        for key, old in self.seen.items():
            if key[0] >= (self.job or 0):
                assert key in present, f"step {key} was lost"
                fixed = ["kind", "title", "at"] + (["status"] if old["status"] in ("ok", "failed") else [])
                assert [old[name] for name in fixed] == [present[key][name] for name in fixed]
        self.tally["steps seen"] += len(present.keys() - self.seen.keys())
        self.seen |= present
        return listed

    def _check(self):
        """The store is whole, and each worktree holds the very files that its record says."""
        self._look(again=True)
        with self.user.client.read() as reader:
            assert verify.problems(reader) == []
            recorded = {job["id"]: reader.checkpoint(job["id"]) for job in self._jobs()}
        for job in self._jobs():
            checkpoint, worktree = recorded[job["id"]], job["worktree"]
            files = self.user.files(job["id"])
            blobs = self.user.git("hash-object", "--", "README", *files, cwd=worktree).split()[1:]
            stored = {path: entry.blob for path, entry in checkpoint.paths.items() if isinstance(entry, File)}
            assert dict(zip(files, blobs, strict=True)) == stored
            assert self.user.git("rev-parse", "HEAD", cwd=worktree) == checkpoint.git.head
            if job["status"] == "completed":
                assert files == FINAL


def main(kills, seed=0):
    """A new state folder for every 20 kills keeps `verify` quick."""
    sealed.leave_network()
    tally = Counter()
    while tally["kills"] < kills:
        folder = Path(tempfile.mkdtemp(prefix="outlast-crash-")).resolve()
        (folder / "programs").mkdir()
        user = User(folder, sealed.environment(folder / "home", sealed.link_programs(folder / "programs")))
        harness = Harness(user, f"{seed}/{tally['kills']}")
        try:
            while harness.tally["kills"] < min(20, kills - tally["kills"]):
                harness.random_round()
        except BaseException:
            print(
                f"Failed after {tally['kills'] + harness.tally['kills']} kills. The state is kept in {folder}."
            )
            user.client.shut_down()
            raise
        user.leave()
        shutil.rmtree(folder)
        tally += harness.tally
        print(f"{tally['kills']} kills", flush=True)
    print(", ".join(f"{name}: {number}" for name, number in sorted(tally.items())))
    print("Every check held after every kill: no lost step, no leftover process, the right final files.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
