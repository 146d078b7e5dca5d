"""Operations on several jobs at once. Each of those adds the one file `by/JOB`."""

from outlast.supervisor.protocol import commands as c

from ...support.user import until
from ..witness import blob_ids, on_disk
from .base import ALWAYS, LANDING, MERGING, WITH_AGENT, WITHOUT_AGENT, WORKING, Operation

JOINING = ["restore.intended", "restore.written", "merge.done", "take.unrecorded"]


def files_by(numbers):
    return blob_ids({f"by/{number}": f"{number}\n" for number in numbers})


class OnSeveralJobs(Operation):
    needs, several_jobs, victims = (), True, WITH_AGENT

    def finish_jobs(self, *parents_of_each):
        """Make jobs that have completed. Each comes after those at these places among them."""
        made = []
        for parents in parents_of_each:
            after = tuple(made[place] for place in parents)
            made += self.scene.start(agent="plain", after=after, checks=("true",)).jobs
        until(self.witness.is_still, "the jobs to complete")
        return made

    def check_joined(self, job, numbers):
        assert (job.status, job.checks) == ("completed", "passed"), job
        found = on_disk(job.worktree).items() - on_disk(self.user.repo).items()
        assert dict(found) == files_by(numbers), found


class After(OnSeveralJobs):
    """A job that starts from the merged work of three others."""

    name, weight, kills, events = "after", 1, 5, 50
    points = later_points = (*ALWAYS, *WORKING, *JOINING, "worktree.added")

    def prepare(self, dice, point):
        self.parents = tuple(self.finish_jobs([], [], []))

    def give(self):
        self.scene.start(agent="plain", after=self.parents, checks=("true",))

    def has_arrived(self):
        return len(self.witness.new_jobs()) > len(self.parents)

    def check(self):
        (job,) = self.witness.new_jobs()[len(self.parents) :]
        self.check_joined(job, [*self.parents, job.id])
        taken = [step.title for step in self.witness.steps_of(job.id) if step.subkind == "take"]
        assert len(taken) == len(set(taken)) == len(self.parents), taken


class Split(OnSeveralJobs):
    """From the goal, through the plan's gate and three parts, to the joined work."""

    name, weight, kills, events = "split", 1, 8, 150
    points = later_points = (*After.points, "part.made")

    def give(self):
        self.scene.start(agent="plain", workflow="split", checks=("true",))

    def has_arrived(self):
        return bool(self.witness.new_jobs())

    def go_on(self):
        if gate := self._gate():
            self.scene.send(c.Approve(request=gate.id))
        else:
            super().go_on()

    def is_done(self):
        return super().is_done() and not self._gate()

    def check(self):
        whole, *parts = self.witness.new_jobs()
        assert (len(parts), whole.parts) == (3, tuple(part.id for part in parts)), whole
        assert parts[2].after == whole.parts[:2], parts[2]
        assert [part.status for part in parts] == ["completed"] * 3, parts
        assert len(self.user.show(whole.id)["requests"]) == 1, "the plan was asked about twice"
        self.check_joined(whole, whole.parts)

    def _gate(self):
        waiting = [job.request for job in self.witness.new_jobs() if job.status == "waiting_on_input"]
        return next((request for request in waiting if request.about == "gate"), None)


class Queue(OnSeveralJobs):
    """Three jobs, of which the one that is named first comes after another."""

    name, weight, kills, events, commits = "queue", 1, 8, 110, 3
    points = later_points = (*ALWAYS, *MERGING, *LANDING, "remove.begun")
    victims = WITHOUT_AGENT

    def prepare(self, dice, point):
        self.parent, self.other, self.child = self.finish_jobs([], [], [0])
        self.wait = dice.random() < 0.5

    def give(self):
        self.scene.send(c.QueueLandings(jobs=(self.child, self.other, self.parent), wait=self.wait))

    def has_arrived(self):
        return any(job.landed or job.queue_place for job in self.witness.new_jobs())

    def check(self):
        order = [self.other, self.parent, self.child]
        commits = self.user.git("rev-list", "--reverse", f"{self.tip}..main").split()
        assert [self.view(number).landed for number in order] == commits, self.witness.new_jobs()
        for number, commit in zip(order, commits, strict=True):
            assert self.user.git("show", "--format=", "--name-only", commit) == f"by/{number}"
        assert self.added_to_main() == files_by(order)
