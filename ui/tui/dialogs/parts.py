"""Jobs among other jobs: a split job's plan, and the landing queue."""

from ....supervisor.client import many_jobs
from ....supervisor.client.snapshot import Snapshot
from ....supervisor.protocol.commands import EditParts
from ....supervisor.protocol.text import literal
from ....supervisor.protocol.types import Refusal
from ..background import Feed
from ..sender import CommandSender, Submission
from ..target import SelectedJob
from . import marked
from .fields import FormValues, about, text
from .frame import Form


class EditPartsForm(Form):
    def __init__(self, sender: CommandSender, target: SelectedJob) -> None:
        self._job = target.id
        self._plan = text("plan", "Parts", tall=True)
        self._plan.control.add_class("whole")
        parts = [
            *about(target, "Your plan takes the place of the agent's, and the gate asks anew."),
            self._plan,
        ]
        super().__init__(sender, f"Edit the parts of job {target.id}", parts, self._edited, verb="Keep")

    def on_mount(self) -> None:
        Feed(self, self.sender.client, self._read, self._plan.fill).want(self._job)

    def _read(self, _: Snapshot, job: int) -> str:
        return literal(many_jobs.plan_text(self.sender.client, job)).replace("\r\n", "\n")

    def _edited(self, values: FormValues) -> Submission:
        if not self._plan.typed:
            raise Refusal("Nothing is changed yet.")
        return Submission.of(EditParts(job=self._job, text=values.needed("plan")))


def queue(sender: CommandSender, target: SelectedJob) -> Form | Submission:
    return marked.for_marked(sender, "land", [target.job], lambda: None)
