"""Watches the jobs as a client, and checks what must hold after any kill."""

import hashlib
import os
import threading
import time
from pathlib import Path

from outlast.supervisor.core.checkpoint import File
from outlast.supervisor.store import history, jobs, leases, verify

from ..support.user import until


def blob_id(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def blob_ids(files):
    return {path: blob_id(text.encode()) for path, text in files.items()}


def on_disk(worktree):
    """Each file's id in git, by path."""
    files = [path for path in Path(worktree).rglob("*") if path.is_file() and path.name != ".git"]
    return {os.path.relpath(path, worktree): blob_id(path.read_bytes()) for path in files}


def in_commit(user, commit, repo=None):
    """Each file's id in git, by path."""
    rows = map(str.split, user.git("ls-tree", "-r", commit, cwd=repo).splitlines())
    return {path: blob for _, _, blob, path in rows}


class Witness:
    def __init__(self, user):
        self.user, self.client = user, user.client
        self.steps = {}  # by job and number, each as a client last saw it
        self.may_go = None  # the job that is being removed
        self.events = 0  # since the watch began, so less those that a fork or an import copies
        self._earlier, self._last_before, self._began = None, 0, 0
        self._stamp, self._jobs = None, []
        self._looking = (
            threading.RLock()
        )  # the command that is to be cut short looks too, from its own thread

    def watch(self, job):
        """From now on, only this job and those that are yet to be made."""
        with self.client.read() as reader:
            self._earlier, self._last_before, self._stamp = job, jobs.last_id(reader), None
        self._began = time.time()

    def jobs(self):
        """The watched jobs, oldest first."""
        with self._looking:
            return self._jobs if self.client.write_stamp() == self._stamp else self._look()

    def fresh_jobs(self):
        """For a check. A commit can show a moment after the files' stamp has changed."""
        with self._looking:
            return self._look()

    def _look(self):
        """Note each step, and compare it with what was seen before."""
        stamp = self.client.write_stamp()
        with self.client.read() as reader:
            listed = sorted(
                (job for job in jobs.listing(reader) if self._watches(job.id)), key=lambda job: job.id
            )
            present = {(job.id, step.step): step for job in listed for step in jobs.trace(reader, job.id)}
            (self.events,) = reader.db.execute(
                "SELECT count(*) FROM events WHERE at > ?", (self._began,)
            ).fetchone()
        for key, old in self.steps.items():
            if self._watches(key[0]) and key[0] != self.may_go:
                assert key in present, f"step {key} was lost"
                new = present[key]
                assert (old.kind, old.title, old.at) == (new.kind, new.title, new.at), (old, new)
                assert old.status == new.status or old.status in ("running", "interrupted"), (old, new)
        self.steps = self.steps | present
        self._stamp, self._jobs = stamp, listed
        return listed

    def new_jobs(self):
        return [job for job in self.fresh_jobs() if job.id > self._last_before]

    def steps_of(self, job):
        self.fresh_jobs()
        return [step for (number, _), step in self.steps.items() if number == job]

    def is_moving(self):
        return any(job.active for job in self.jobs())

    def is_still(self):
        """Whether every watched job has stopped, with nothing left for the supervisor to finish."""
        if self.is_moving() or any(job.active for job in self.fresh_jobs()):
            return False
        with self.client.read() as reader:
            states = [history.load(reader, job.id) for job in self._jobs if reader.has(job.id)]
        return not any(job.attempt or job.operation_due or job.due_to_land for job in states)

    def check_store(self):
        self.fresh_jobs()
        with self.client.read() as reader:
            problems = verify.problems(reader)
        assert not problems, problems

    def check_leftovers(self):
        """No process, lease or folder has outlived its use."""
        left = self.user.processes()
        assert not left, f"a process was left: {[process.cmdline() for process in left]}"
        until(lambda: not self._leases(), "each lease to be given back")
        with self.client.read() as reader:
            known = {Path(job.worktree).parent.name for job in jobs.listing(reader)}
        state = self.user.home.state
        folders = {
            path.name for pattern in ("jobs/*", "worktrees/*", ".importing-*") for path in state.glob(pattern)
        }
        assert folders <= known, f"a folder was left: {folders - known}"

    def check_worktrees(self):
        """Each holds the very files and the HEAD that its record says."""
        for job in self.fresh_jobs():
            with self.client.read() as reader:
                checkpoint, begun = reader.checkpoint(job.id), history.load(reader, job.id).prepared
            if job.landed:
                assert not Path(job.worktree).exists(), f"job {job.id} has landed, and has a worktree"
            elif begun:
                stored = in_commit(self.user, job.base, job.repo) | {
                    path: entry.blob if isinstance(entry, File) else None
                    for path, entry in checkpoint.paths.items()
                }
                stored, found = {path: blob for path, blob in stored.items() if blob}, on_disk(job.worktree)
                assert found == stored, (
                    f"job {job.id} differs from its record: {found.items() ^ stored.items()}"
                )
                head = self.user.git("rev-parse", "HEAD", cwd=job.worktree)
                assert head == checkpoint.git.head, f"job {job.id} has another HEAD than its record"

    def _watches(self, job):
        return job == self._earlier or job > self._last_before

    def _leases(self):
        with self.client.read() as reader:
            return leases.held(reader)
