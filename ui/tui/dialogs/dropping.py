"""Taking one step's change out of a job."""

from collections.abc import Iterator

from ....supervisor.client.snapshot import Snapshot
from ....supervisor.protocol.commands import Drop
from ..pages.diff import patch
from ..pages.rows import Row, bounded, hint, page
from ..sender import CommandSender, Submission
from ..target import SelectedJob
from .fields import about, preview
from .frame import Confirm


def step(sender: CommandSender, target: SelectedJob) -> Confirm:
    explanation = (
        "This change is taken out, and all the later ones stay. The checks run again, and the agent is told."
    )
    parts = [
        *about(target, explanation),
        preview(sender.client, "", page(step_change, target.id, target.step)),
    ]
    drop = Submission.of(Drop(job=target.id, step=target.step), label=f"drop step {target.step}")
    return Confirm(
        sender, f"Drop step {target.step} of job {target.id}", parts, lambda _: drop, classes="tall"
    )


def step_change(snapshot: Snapshot, job: int, number: int) -> Iterator[Row]:
    if text := snapshot.step_diff(job, number).text:
        yield from bounded(text, f"diff {job} {number}", patch)
    else:
        yield hint(f"Step {number} changed no file.")
