"""The job and step that a key acts on."""

from ...supervisor.protocol.frozen import frozen
from ...supervisor.protocol.views import JobView, RequestView


@frozen()
class SelectedJob:
    """The selection as it was when the key was pressed."""

    job: JobView
    picked: int | None = None  # the step under the cursor, unless the cursor follows the latest
    request: RequestView | None = None  # the oldest that waits for a person

    @property
    def id(self) -> int:
        return self.job.id

    @property
    def status(self) -> str:
        return self.job.status

    @property
    def moving(self) -> bool:
        return self.job.active

    @property
    def proposes_parts(self) -> bool:
        """Whether it waits at the gate before a stage that runs its parts as jobs."""
        names = [stage.name for stage in self.job.stages]
        if not (self.request and self.request.about == "gate" and self.job.stage in names):
            return False
        return any(stage.kind == "parts" for stage in self.job.stages[names.index(self.job.stage) :])

    @property
    def at(self) -> int | None:
        """None is "as it is now", which asks for no rewind."""
        return None if self.picked == self.job.step and not self.moving else self.picked

    @property
    def step(self) -> int:
        return self.job.step if self.picked is None else self.picked

    @property
    def name(self) -> str:
        return f"job {self.id}" if self.at is None else f"job {self.id} at step {self.at}"
