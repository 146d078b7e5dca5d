"""Operations that start a job, or change the course or the files of one."""

from pathlib import Path

import psutil
from outlast.supervisor.protocol import commands as c

from ...support.user import until
from ..scene import CHECK
from .base import ALWAYS, RESTORING, WITH_AGENT, WORKING, Operation


class Run(Operation):
    name, weight, kills, events = "run", 3, 4, 36
    points = (*ALWAYS, *WORKING, "worktree.added")
    victims, needs = WITH_AGENT, ()
    agent, on = "one", None

    def give(self):
        self.scene.start(agent=self.agent, on=self.on, checks=(CHECK,))

    def has_arrived(self):
        return bool(self.witness.new_jobs())

    def check(self):
        (job,) = self.witness.new_jobs()
        self.check_finished(job.id)

    def next_job(self):
        return self.witness.new_jobs()[0].id


class Git(Run):
    """The agent commits, branches and stashes in the job's own git folder."""

    name, agent = "git", "git"

    def check(self):
        super().check()
        (job,) = self.witness.new_jobs()
        self.user.git("fsck", "--connectivity-only", cwd=job.worktree)
        assert self.user.git("branch", "--show-current", cwd=job.worktree) == job.branch
        subjects = self.user.git("log", "--format=%s", f"{job.base}..{job.branch}", "--").splitlines()
        assert {"Call 0", "Call 1"} <= set(subjects), subjects


class Pool(Run):
    name, weight, on = "pool", 1, "farm"
    points = (*Run.points, "lease.stored")
    later_points = (*Run.later_points, "lease.stored")
    victims = ("supervisor", "link", "remote worker", "all", "agent")

    def prepare(self, dice, point):
        self.farm, self.agent = self.scene.farm, dice.choice(["one", "git"])

    def check(self):
        super().check()
        assert self.witness.new_jobs()[0].worker.startswith("farm")
        servers = [each for each in psutil.Process().children() if each.name() == "sshd"]
        until(lambda: not any(server.children() for server in servers), "each ssh session to end")

    def next_job(self):
        return self.job


class Rewind(Operation):
    name, weight, kills, events = "rewind", 3, 4, 40
    points, victims = (*ALWAYS, *RESTORING), WITH_AGENT

    def prepare(self, dice, point):
        steps = self.witness.steps_of(self.job)
        self.at, self.agent = dice.choice(steps).step, dice.choice(["two", "git"])
        self.before = self.count(self.name)
        if point in RESTORING:  # a step with some of the calls' files, so that the restore deletes and writes
            self.at = next(step.step for step in steps if "part/1/value" in step.files)
        elif dice.random() < 0.5:  # so that there is a live agent to stop first
            self.scene.send(c.Tell(job=self.job, text="Once more."))

    def give(self):
        self.scene.send(c.Rewind(job=self.job, at=self.at))

    def has_arrived(self):
        return self.count(self.name) > self.before

    def check(self):
        assert self.count(self.name) == self.before + 1
        self.check_finished(self.job)


class Swap(Rewind):
    name, points = "swap", (*ALWAYS, *WORKING, *RESTORING)

    def give(self):
        self.scene.send(c.Swap(job=self.job, at=self.at, agent=self.agent))

    def check(self):
        super().check()
        assert self.view(self.job).agent == self.agent


class Fork(Run):
    name, needs = "fork", ("completed",)

    def prepare(self, dice, point):
        self.at, self.agent = dice.choice(self.witness.steps_of(self.job)).step, dice.choice(["two", "git"])

    def give(self):
        self.scene.send(c.Fork(job=self.job, at=self.at, agents=(self.agent,)))


class Drop(Operation):
    """Of a file that was added by hand, and of an edit to one that the base has."""

    name, weight, events = "drop", 4, 15
    points = (*ALWAYS, *RESTORING)

    def prepare(self, dice, point):
        self.ignore = Path(self.view(self.job).worktree, ".gitignore")
        self.as_it_was, self.before = self.ignore.read_text(), self.count("drop")
        self.ignore.write_text(f"{self.as_it_was}unwanted\n")
        self.ignore.with_name("added").write_text("Unwanted.\n")
        self.scene.send(c.RecordEdits(job=self.job))

    def give(self):
        self.scene.send(c.Drop(job=self.job, paths=("added", ".gitignore")))

    def has_arrived(self):
        return self.count("drop") > self.before

    def check(self):
        assert (self.count("drop"), self.ignore.read_text()) == (self.before + 1, self.as_it_was)
        self.check_finished(self.job)
