"""Requests, which wait for a person, and what each approval, rejection or answer does."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ..protocol import commands as c
from ..protocol.text import headline
from ..protocol.types import ENDED, UNATTENDED_AUTHOR, Refusal, Scope, request_name
from . import attempts, commands, effects, failures, landing_queue, queues, routing, strangers, write_access
from . import events as e
from .effects import LedgerEntry
from .fold import after
from .job import Job
from .state import Request
from .steps import ask, enter_stage, note, settle, withdraw

YES, NO = ("yes", "y"), ("no", "n")
UNATTENDED = "This job runs unattended, so nobody can be asked. Do without, or report `halt`."


@dataclass(frozen=True)
class OwnerAnswer:
    state: Literal["approved", "rejected", "answered"]
    author: str
    text: str = ""
    scope: Scope = "once"

    @property
    def approved(self) -> bool:
        return self.state == "approved"


@dataclass(frozen=True)
class Asked:
    """What becomes of an attempt's request. With neither an answer nor a step, it gets no reply."""

    events: Sequence[e.Event] = ()
    answer: OwnerAnswer | None = None  # if it needs no person
    waits_at: int | None = None  # the step of the request on which the asker now waits


def on_request(
    job: Job,
    request: Request,
    *,
    approved_for_repo: bool = False,
    similar: Sequence[LedgerEntry] = (),
    attended: Container[int] = (),
) -> Asked:
    """An attempt needs a person.

    `similar` are earlier effects like this call, and `attended` the steps of the requests whose asker still waits.
    """
    for waiting in job.open_requests(request.about):
        if (waiting.text, waiting.key) == (request.text, request.key) and waiting.step not in attended:
            return Asked(waits_at=waiting.step)  # its asker gave up, and is back
    if job.operation or job.hold == "cancelled":  # the attempt is about to end, and nobody wants its question
        return Asked()
    if request.about == "call":
        if request.key in job.approved_once:
            return Asked([e.ApprovalUsed(key=request.key)], OwnerAnswer("approved", ""))
        # An approval of the kind of call does not settle whether the last one went through.
        unsettled = any(each.state == "unknown" and each.effect.command == request.text for each in similar)
        if (approved_for_repo or request.sort in job.approved_for_job) and not unsettled:
            return Asked(answer=OwnerAnswer("approved", ""))
    events = ask(replace(request, why=request.why + effects.describe_earlier(similar, job.id)))
    if job.plan.unattended and request.about != "effect":
        events += settle(after(job, events).requests[-1], "rejected", UNATTENDED_AUTHOR)
        return Asked(events, OwnerAnswer("rejected", UNATTENDED_AUTHOR, UNATTENDED))
    return Asked(events, waits_at=job.step + 1)


def answer_from(command: c.Approve | c.Reject | c.Answer, author: str) -> OwnerAnswer:
    match command:
        case c.Approve():
            return OwnerAnswer("approved", author, scope=command.scope)
        case c.Reject():
            return OwnerAnswer("rejected", author, command.text or "")
        case c.Answer():
            return OwnerAnswer("answered", author, command.text)


def already_settled(number: int, state: str, author: str | None) -> Refusal:
    by = f" by {author}" if author else ""
    return Refusal(
        f"Request {request_name(number)} was {state}{by} already. `outlast inbox` lists those that wait."
    )


def interpret(request: Request, answer: OwnerAnswer) -> OwnerAnswer:
    """Refuse what does not fit the request, and read a typed yes or no where nothing else would do."""
    if request.about == "write" and answer.scope == "once":  # a sandbox cannot open for one write
        answer = replace(answer, scope="job" if answer.approved else "once")
    elif answer.scope != "once" and request.about not in ("call", "write"):
        raise Refusal(f"Request {request.name} is a {request.kind}, which is approved once. Leave out --for.")
    # "Approve" and "reject" could each be taken for "run it" or for "do not".
    if request.about == "effect" and answer.state != "answered":
        raise Refusal(f"Say whether it happened: {request.command}. After `no` it is run again.")
    if answer.state != "answered" or request.about in ("question", "no_result"):
        return answer
    word = answer.text.strip().rstrip(".").lower()
    if word not in YES + NO:
        raise Refusal(f"Request {request.name} takes a yes or a no: {request.command}.")
    return replace(answer, state="approved" if word in YES else "rejected", text="")


def decide(
    job: Job,
    request: Request,
    answer: OwnerAnswer,
    *,
    asker_waits: bool,
    new_goal: str = "",
    tree: str | None = None,
) -> list[e.Event]:
    """An asker who still waits gets the answer at once.

    `new_goal` is the text of a changed task, and `tree` the digest of the change that a gate showed.
    """
    if job.operation and job.hold == "blocked" and request.about in ("gate", "no_result", "landing"):
        # The answer could finish the job, and the operation would then change its files or its stage.
        raise Refusal(
            f"Job {job.id} is blocked in the middle of a {job.operation.kind}, which comes before "
            f"{request.name}. `outlast resume {job.id}` tries it again."
        )
    events = settle(request, answer.state, answer.author, answer.text, answer.scope)
    if job.hold == "interrupted":
        events.append(e.Released())
    job = after(job, events)
    match request.about:
        case "gate" if answer.approved:
            approved = tree if job.stage in job.plan.workflow.tail else None  # else it was of a plan
            return events + routing.next_stage(job, replace(job.progress, approved_tree=approved), job.step)
        case "gate":
            return events + _gate_rejected(job, answer)
        case "landing":
            return events + landing_queue.answered(
                job, approved=answer.approved, text=answer.text, author=answer.author
            )
        case "no_result" if answer.approved:  # it was asked as the attempt ended
            return events + routing.agent_passed(job, result=request.step - 1, step=job.step)
        case "task" if answer.approved:
            return events + commands.amend(job, new_goal, None, answer.author)
        case "task" if queues.lacks_text(job):
            return events + commands.cancel(job)
        case "comment" if answer.approved:
            return events + commands.give_feedback(job, strangers.as_feedback(request), answer.author)
        case "task" | "comment":
            return events
        case "write":
            return events + write_access.answered(
                request, answer.author, answer.text, approved=answer.approved
            )
        case "effect" if job.stage.kind == "effect":
            return events
        case "call" if asker_waits and answer.approved:
            return [*events, e.ApprovalUsed(key=request.key)] if answer.scope == "once" else events
        case _:
            return events + _put_on_record(job, request, answer, asker_waits)


def effect_answered(request: Request, answer: OwnerAnswer) -> list[e.Event]:
    """The person has said whether an effect that was cut short happened."""
    state, what = ("done", "happened") if answer.approved else ("failed", "did not happen")
    return [e.EffectSettled(key=request.key, state=state, output=f"{answer.author} said that it {what}.")]


def edited_at_gate(job: Job) -> list[e.Event]:
    """The files are not those that the gate showed, so they are checked, and it asks anew."""
    tail = job.plan.workflow.tail
    before = tail[: tail.index(job.stage)] if job.stage in tail else []
    again = next((stage for stage in before if stage.kind == "check"), job.stage)
    events = [*withdraw(job, "gate"), enter_stage(job.progress, again, job.step)]
    if job.hold == "interrupted":
        events.append(e.Released())
    return events


def stale_approval(job: Job, request: Request) -> Refusal:
    return Refusal(
        f"The worktree has been edited since request {request.name}, so job {job.id} is checked and asks anew. "
        f"`outlast wait {job.id}`, then approve that request."
    )


def reply(request: Request, answer: OwnerAnswer) -> str:
    """What the asker is told."""
    if answer.state == "answered" or answer.author == UNATTENDED_AUTHOR:
        return answer.text
    if answer.approved:
        return "Yes."
    refused = "The owner rejected this." if request.kind == "permission" else "No."
    return f"{refused} {answer.text}".strip()


def watches_task_file(job: Job) -> bool:
    source = job.plan.source
    return source is not None and not source.tracked and job.hold not in ENDED and not job.landing


def watches_issue(job: Job) -> bool:
    source = job.plan.source
    if source is None or not source.tracked:
        return False
    return not job.landed and not job.landing and job.hold != "cancelled"


def task_seen(job: Job, text: str, digest: str) -> list[e.Event]:
    """Ask about a task file or an issue that has changed. The newest change stands in for any earlier one."""
    assert job.plan.source
    if digest == job.task_file_digest:
        return []
    events = [*withdraw(job, "task"), e.TaskFileSeen(digest=digest)]
    if text == job.plan.goal:
        return events
    question = f"{job.plan.source.path} has changed. Should the job take the change?"
    why = "The job does not go on to another attempt until you say."
    return events + ask(Request("task", question, why, ("yes", "no")), text)


def _gate_rejected(job: Job, answer: OwnerAnswer) -> list[e.Event]:
    why = f"Rejected at `{job.stage.name}`. {answer.text or 'No reason was given: ask what is wanted.'}"
    # A person's no starts the other stages' rounds afresh.
    own_rounds = {name: n for name, n in job.progress.rounds.items() if name == job.stage.name}
    afresh = replace(job, progress=replace(job.progress.without_failures(), rounds=own_rounds))
    feedback = note("feedback", why, answer.author, person=True)
    return [*feedback, *failures.route(afresh, attempts.failed("rejected", why))]


def _put_on_record(job: Job, request: Request, answer: OwnerAnswer, asker_waits: bool) -> list[e.Event]:
    if request.about == "call" and answer.approved:
        text = f"This call is approved, and has not run yet. Make exactly this call again:\n{request.text}"
    elif request.about == "no_result":
        text = answer.text or "That is not enough. Finish the work, and report."
    else:
        text = f'Asked: "{headline(request.text, 600)}" The answer: {reply(request, answer)}'
    # Feedback is for a writer. A reviewer finds the answer to its own question in the record.
    for_reviewer = job.stage.reviews and job.hold != "completed"
    if asker_waits or for_reviewer:
        return note("decision", text, answer.author, person=True)
    return commands.give_feedback(job, text, answer.author)
