"""What the harness needs to know of an operation, and the named points that several of them pass."""

from outlast.supervisor.protocol.commands import Resume, ResumeAll

from ..scene import CALLS, FINAL
from ..witness import blob_ids, in_commit, on_disk

ALWAYS = ["journal.uncommitted", "journal.committed", "worker.scanned"]
WORKING = ["attempt.started", "attempt.unconcluded", "worker.committed"]
RESTORING = [
    "restore.intended",
    "restore.deleted",
    "restore.writing",
    "restore.written",
    "restore.unrecorded",
]
MERGING = ["restore.intended", "merge.done"]
ADVANCING = ["land.intended", "land.files", "land.advanced"]
LANDING = ["land.committed", "land.writing", *ADVANCING]

WITHOUT_AGENT = ("supervisor", "worker", "all")
WITH_AGENT = (*WITHOUT_AGENT, "agent")


class Operation:
    """Making one sets the scene for it. `give` is then the command that is to be cut short."""

    name: str
    weight: int  # how often it is chosen. Those that cost less for each kill weigh more
    points: list[str]
    later_points = (*ALWAYS, *WORKING)  # those that it still passes when it is resumed
    victims = WITHOUT_AGENT
    kills = 2  # at most, each after the recovery from the last
    events: int  # about how many it stores. A random moment is a little after one of them
    longest_delay = 0.3  # seconds, from that event to the moment
    needs = ("completed",)  # how the scene's job must stand. Empty if it makes jobs of its own
    several_jobs = False  # if so, the others go on when one job's worker or agent dies
    commits = 0  # that it adds to main

    def __init__(self, scene, dice, point):
        self.scene, self.user, self.witness, self.job = scene, scene.user, scene.witness, scene.job
        self.prepare(dice, point)
        self.tip = self.user.git("rev-parse", "main")
        self._answered = False

    def prepare(self, dice, point):
        """`point` is where the first kill is to fall, if it is a named one."""

    def give(self):
        raise NotImplementedError

    def has_arrived(self):
        """Whether the command has taken effect, or is on record so that it will."""
        raise NotImplementedError

    def check(self):
        """What must hold in the end, besides all that holds after any kill."""
        raise NotImplementedError

    def next_job(self):
        """The scene's job from now on."""
        return self.job

    def go_on(self):
        """As a person would: resume what has stopped, or else give a command that has not arrived."""
        stopped = self._stopped()
        if any(job.status == "interrupted" for job in stopped):
            self.scene.send(ResumeAll())
        elif stopped:
            self.scene.send(Resume(job=stopped[-1].id))
        elif not self.has_arrived():
            assert not self._answered, "a command was answered, and then lost"
            self.give()
            self._answered = True

    def is_done(self):
        return self.witness.is_still() and not self._stopped() and self.has_arrived()

    def check_checkout(self):
        """The branch has its new commits and no others, and nothing else of the person's is touched."""
        git = self.user.git
        commits = git("rev-list", f"{self.tip}..main").split()
        assert len(commits) == self.commits, f"main has {len(commits)} new commits"
        assert git("status", "--porcelain") == "?? draft", git("status", "--porcelain")
        refs = git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/stash").split()
        assert [ref for ref in refs if not ref.startswith("refs/heads/outlast/")] == ["refs/heads/main"], refs

    def check_finished(self, number):
        """A scripted agent's job is complete, with the right files, and no kill has left its git unusable."""
        job = self.view(number)
        assert (job.status, job.checks) == ("completed", "passed"), job
        self.check_files(on_disk(job.worktree))
        calls = [step for step in self.witness.steps_of(number) if step.tool == "shell" and not step.undone]
        assert [call.status for call in calls[-CALLS:]] == ["ok"] * CALLS, calls[-CALLS:]

    def check_files(self, found):
        """Besides those of the scene, these are just the scripted agent's."""
        own = {
            path: blob for path, blob in found.items() if not path.startswith(("README", ".gitignore", "by/"))
        }
        assert own == blob_ids(FINAL), own

    def added_to_main(self):
        return dict(in_commit(self.user, "main").items() - in_commit(self.user, self.tip).items())

    def view(self, number):
        return next(job for job in self.witness.fresh_jobs() if job.id == number)

    def count(self, subkind):
        """Of the steps of the scene's job."""
        return [step.subkind for step in self.witness.steps_of(self.job)].count(subkind)

    def _stopped(self):
        listed = self.witness.fresh_jobs()
        stuck = [job for job in listed if job.status == "blocked"]
        assert not stuck, stuck[0].reason
        return [job for job in listed if job.status in ("paused", "interrupted")]
