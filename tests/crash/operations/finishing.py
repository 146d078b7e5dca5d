"""Operations that bring one finished job to its end."""

from pathlib import Path

from outlast.supervisor.protocol import commands as c

from ..witness import in_commit
from .base import ADVANCING, ALWAYS, LANDING, MERGING, Operation

EFFECTS = ["effect.unclaimed", "effect.intended", "effect.ran", "effect.settled"]


class Sync(Operation):
    name, weight, events = "sync", 4, 15
    points = (*ALWAYS, *MERGING)

    def prepare(self, dice, point):
        self.readme = Path(self.view(self.job).worktree, "README")
        self.scene.move_main(dice.random())

    def give(self):
        self.scene.send(c.Sync(job=self.job))

    def has_arrived(self):
        return self.readme.read_text() == (self.user.repo / "README").read_text()

    def check(self):
        self.user.git("merge-base", "--is-ancestor", "main", self.view(self.job).branch)
        self.check_finished(self.job)


class Land(Operation):
    name, weight, kills, events, commits = "land", 5, 3, 30, 1
    points = later_points = (*ALWAYS, *MERGING, *LANDING, "remove.begun")

    def prepare(self, dice, point):
        self.scene.move_main(dice.random())

    def give(self):
        self.scene.send(c.Land(job=self.job))

    def has_arrived(self):
        return bool(self.view(self.job).landed)

    def check(self):
        assert self.view(self.job).landed == self.user.git("rev-parse", "main")
        self.check_files(self.added_to_main())


class Revert(Operation):
    name, weight, events, commits = "revert", 4, 8, 1
    points, needs = (*ALWAYS[:2], *ADVANCING), ("landed",)

    def give(self):
        self.scene.send(c.Revert(job=self.job))

    def has_arrived(self):
        return self.view(self.job).status == "reverted"

    def check(self):
        assert in_commit(self.user, "main") == in_commit(self.user, f"{self.tip}^")

    def next_job(self):
        return None


class Remove(Operation):
    name, weight, events = "rm", 2, 1
    points = (*ALWAYS[:2], "remove.begun", "remove.unrecorded")

    def prepare(self, dice, point):
        self.witness.may_go, self.branch = self.job, self.view(self.job).branch

    def give(self):
        self.scene.send(c.Remove(job=self.job))

    def has_arrived(self):
        return not self.witness.fresh_jobs()

    def check(self):
        assert not list(self.user.home.state.glob(f"*/{self.job}-*"))
        assert not self.user.git("branch", "--list", self.branch)

    def next_job(self):
        return None


class PullRequest(Operation):
    name, weight, kills, events = "pull request", 3, 4, 36
    points = later_points = (*ALWAYS, *MERGING, "land.committed", *EFFECTS)

    def prepare(self, dice, point):
        self.github = self.scene.github
        self.scene.move_main(dice.random())
        self.user.git("push", "origin", "main")
        self.before = len(self.github.pulls())

    def give(self):
        self.scene.send(c.Land(job=self.job, pr=True))

    def has_arrived(self):
        return bool(self.view(self.job).pr_url)

    def check(self):
        job, github = self.view(self.job), self.github
        (pull,) = github.pulls()[self.before :]
        assert (job.status, job.pr_url) == ("completed", pull["html_url"]), job
        assert len(github.git("reflog", job.branch).splitlines()) == 1, "it was pushed twice"
        assert github.git("rev-parse", f"{pull['head']}^") == self.tip == github.tip("main")
        self.check_files(in_commit(self.user, pull["head"], github.bare))
        effects = self.user.show(self.job)["effects"]
        assert [each["state"] for each in effects] == ["done"] * 2, effects

    def next_job(self):
        return None
