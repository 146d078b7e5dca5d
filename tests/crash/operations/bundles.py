"""Carrying a job to another clone."""

import subprocess
import tempfile
from pathlib import Path

from outlast.supervisor.bundle import reading, writing
from outlast.supervisor.protocol import commands as c
from outlast.supervisor.protocol.types import Refusal

from ...support.user import PROGRAM
from ..witness import in_commit
from .base import ALWAYS, Operation

OLDER = b"An older file of that name.\n"


class Export(Operation):
    """The command itself is killed, since no supervisor has a part in it."""

    name, weight, kills, events = "export", 2, 2, 0
    points = later_points = ("export.written",)
    longest_delay = 1.5  # its imports come first
    victims, needs = ("client",), ("completed", "landed")

    def prepare(self, dice, point):
        self.file = Path(tempfile.mkdtemp(dir=self.user.folder), "job.bundle")
        self.file.write_bytes(OLDER)
        self.user.git("init", cwd=self.file.parent)

    def give(self):
        command = [PROGRAM, "export", str(self.job), "--format", "bundle", "-o", self.file]
        done = subprocess.run(command, env=self.user.env, cwd=self.user.repo, capture_output=True, text=True)
        if done.returncode:
            raise Refusal(done.stderr)

    def has_arrived(self):
        """The file is at all times the older one or a whole bundle."""
        if self.file.read_bytes() == OLDER:
            listed = self.user.git("status", "--porcelain", cwd=self.file.parent)
            assert listed == f"?? {self.file.name}", "git would take the draft"
            return False
        with self.file.open("rb") as file, tempfile.TemporaryDirectory(dir=self.user.folder) as scratch:
            self.carried = reading.read(file, str(self.user.repo), Path(scratch)).left
        return True

    def check(self):
        assert self.carried.step == self.view(self.job).step
        assert not list(self.file.parent.glob(".outlast-*")), "a draft was left"


class Import(Operation):
    """Into a clone that has none of the job's objects. It must keep them through a `git gc`."""

    name, weight, kills, events = "import", 3, 3, 8
    points = (*ALWAYS, "import.blobs_saved", "import.added", "worktree.added")
    needs = ("completed", "landed")

    def prepare(self, dice, point):
        self.source = self.view(self.job)
        self.clone = Path(tempfile.mkdtemp(dir=self.user.folder))
        self.file = self.clone.with_suffix(".bundle")
        with self.user.client.read() as reader:
            writing.save(reader, self.job, self.file)
        self.user.git("init", "--initial-branch=main", cwd=self.clone)
        shared = self.user.git("rev-parse", "main^" if self.source.landed else "main")
        self.user.git("pull", str(self.user.repo), shared, cwd=self.clone)

    def give(self):
        self.scene.send(c.Import(file=str(self.file), repo=str(self.clone)))

    def has_arrived(self):
        return bool(self.witness.new_jobs())

    def check(self):
        (job,) = self.witness.new_jobs()
        there, here = (
            [(step.title, step.at, step.files) for step in self.witness.steps_of(number)]
            for number in (self.job, job.id)
        )
        assert here[: len(there)] == there
        self.user.git("gc", "--prune=now", cwd=self.clone)
        self.witness.check_store()
        if self.source.landed:
            self.check_files(in_commit(self.user, job.landed, self.clone))
        else:
            self.check_finished(job.id)
