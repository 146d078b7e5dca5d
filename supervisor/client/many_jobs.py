"""What a client reads of a split job's plan."""

from ..core import parts_plan
from ..protocol.types import Refusal
from ..store import parts
from .client import Client


def plan_text(client: Client, job: int) -> str:
    """The parts that a job has proposed, as the text that `EditParts` takes back."""
    with client.read() as reader:
        tasks = parts.tasks_at(reader, job, reader.latest(job))
    if not tasks:
        raise Refusal(f"Job {job} has proposed no parts. A job does that in the workflow `split`.")
    return parts_plan.as_text(tasks)


def check_plan(text: str) -> None:
    """Refuse an edited plan that is not valid, while the person can still mend it."""
    parts_plan.parse(text)
