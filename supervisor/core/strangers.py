"""Comments by people with no write access, which reach an agent only once the owner has accepted them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from ..protocol.text import count
from ..protocol.types import NOTE_LIMIT
from . import events as e
from .decided import Decided
from .job import Job
from .state import Request
from .steps import ask, note, notice

MOST_REQUESTS = 5  # one for each author; more authors than this share one
WHY = "Anyone can write this, and an agent acts on what it reads. After `yes` it is feedback; after `no` it is dropped."


@dataclass(frozen=True)
class MaskedRemark:
    """A tracker's comment, review or failed check, with its secrets masked."""

    id: str
    text: str
    stranger: str | None  # its author, if they are not known to have write access
    written_at: str | None = None  # or last edited


def first_note_worth(remarks: Sequence[MaskedRemark]) -> Sequence[MaskedRemark]:
    """A brief never cuts what people said, so one sync takes no more than a note's worth."""
    fitting = sum(size <= NOTE_LIMIT for size in accumulate(len(each.text.encode()) for each in remarks))
    return remarks[: max(fitting, 1)]


def ask_owner(job: Job, remarks: Sequence[MaskedRemark]) -> Decided:
    """Show the owner these new comments. Each is asked about once, and again only if it is edited."""
    if not remarks or not job.plan.workflow.has_agent:
        return Decided()
    shown = first_note_worth(remarks)
    by_author: dict[str, list[MaskedRemark]] = {}
    for remark in shown:
        by_author.setdefault(remark.stranger or "", []).append(remark)
    if len(by_author) > MOST_REQUESTS:
        by_author = {f"{len(by_author)} people": list(shown)}
    events: list[e.Event] = []
    for author, theirs in by_author.items():
        heading = f"{count(len(theirs), 'comment')} by {author}, not known to have write access"
        text = "\n\n".join([heading, *(each.text for each in theirs)])
        events += ask(Request("comment", text, WHY, ("yes", "no")), heading)
    events.append(e.CommentsTaken(ids=tuple(each.id for each in shown)))
    told = f"`outlast inbox` asks you about {count(len(shown), 'comment')} from people without write access."
    if len(shown) < len(remarks):
        told += f" The next sync asks about {len(remarks) - len(shown)} more."
    return Decided(events, [told])


def at_start(job: Job, remarks: Sequence[MaskedRemark]) -> list[e.Event]:
    """An unattended job does not wait for an answer. It starts without them, and a later `sync` asks."""
    if remarks and job.plan.unattended:
        left_out = count(len(remarks), "comment")
        return [
            notice(f"Left out {left_out} from people without write access. `outlast sync {job.id}` asks.")
        ]
    return ask_owner(job, remarks).events


def vouched_for(remarks: Sequence[MaskedRemark], author: str) -> list[e.Event]:
    """Comments that stood on an issue when someone with write access labelled it."""
    if not remarks:
        return []
    taken = first_note_worth(remarks)
    text = "\n\n".join(["The issue had these comments when it was labelled.", *(each.text for each in taken)])
    return [
        *note("feedback", text, author, person=True),
        e.CommentsTaken(ids=tuple(each.id for each in taken)),
    ]


def as_feedback(request: Request) -> str:
    return f"The owner has read and passed on {request.text}"
