"""What a reply does, which depends on where the job stands."""

from ....supervisor.client.client import Client, Sent
from ....supervisor.protocol.commands import Answer, Approve, Kill, Reject, Resume, Tell
from ....supervisor.protocol.types import TASK_LIMIT, require_size
from ....supervisor.protocol.views import RequestView
from ..sender import Submission
from ..target import SelectedJob

OPEN_ENDED = ("question", "no_result")  # the requests that any text answers
YES, NO = ("y", "yes"), ("n", "no")


def command(target: SelectedJob, typed: str) -> Answer | Approve | Reject | Resume | Tell:
    """Only a permission or a gate takes an empty reply, as a rejection with no reason."""
    request, word = target.request, typed.strip().rstrip(".!").casefold()
    if request and request.kind in ("permission", "gate"):
        if word in YES:
            return Approve(request=request.id)
        return Reject(
            request=request.id, text=None if word in ("", *NO) else require_size(TASK_LIMIT, "reason", typed)
        )
    text = require_size(TASK_LIMIT, "message", typed)
    if request:
        return Answer(request=request.id, text=_option(request, word) or text)
    if _resumes(target):
        return Resume(job=target.id, message=text)
    return Tell(job=target.id, text=text)


def reply(target: SelectedJob, typed: str) -> Submission:
    return Submission.of(command(target, typed), follow=not target.request)


def interrupt(target: SelectedJob, typed: str) -> Submission:
    """End the running call now. With a text, the agent then goes on and hears it first."""
    text = require_size(TASK_LIMIT, "message", typed) if typed.strip() else None

    def send(client: Client) -> Sent:
        killed = client.send(Kill(job=target.id))
        return client.send(Resume(job=target.id, message=text)) if text else killed

    return Submission(f"interrupt job {target.id}", send)


def consequence(target: SelectedJob) -> str:
    request = target.request
    if request and request.kind in ("permission", "gate"):
        return "Yes approves. Any other reply rejects, with that reason."
    if request and request.about not in OPEN_ENDED:
        return "Yes or no."
    if request:
        return "A number, or your own answer." if request.options else "The agent waits for this answer."
    if target.job.landed:
        return "The job has landed, so this starts a follow-up."
    if target.moving and target.status not in ("queued", "waiting"):
        return "The agent hears this as it works."
    if _resumes(target):
        return "The job goes on, and the agent hears this."
    if target.status in ("completed", "blocked"):
        return "This reopens the job."
    return "The agent hears this when the job goes on."


def awaits_words(target: SelectedJob) -> bool:
    """Then the box takes the keys unasked, so that an answer is never taken for commands."""
    if target.request:
        return target.request.kind == "question"
    return target.status == "completed" and not target.job.landed


def _resumes(target: SelectedJob) -> bool:
    return target.status in ("paused", "interrupted") and "resume" in target.job.can


def _option(request: RequestView, word: str) -> str | None:
    """A number chooses an option, unless the options are numbers themselves."""
    numbered = {str(number): option for number, option in enumerate(request.options, 1)}
    return None if word in request.options else numbered.get(word)
