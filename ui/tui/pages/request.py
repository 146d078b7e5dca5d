"""What waits for a person, and all that they need to decide it."""

from collections.abc import Iterator
from contextlib import suppress

from textual.content import Content

from ....supervisor.client.snapshot import Snapshot
from ....supervisor.protocol.types import Refusal
from ....supervisor.protocol.views import RequestView
from ...present import questions
from ...present.states import subject
from ...present.wording import joined, line
from .. import theme
from . import diff
from .rows import Row, bounded, clipped, hint, sections

HEADINGS = {"permission": "Wants to run", "question": "Asks", "gate": "Approve if"}
MOST_OPTIONS = 9  # one for each digit


def waiting(snapshot: Snapshot, kept: int | None, known: tuple[int, ...]) -> Iterator[Row]:
    """`kept` stays in the list after it is settled, so that no other request slides under the cursor.

    Only those are listed that are `known` to the keys.
    """
    listed = {request.id: request for request in snapshot.pending_requests() if request.id in known}
    if kept is not None and kept not in listed:
        with suppress(Refusal):  # its job is deleted
            listed[kept] = snapshot.request(kept)
    if not listed:
        yield hint("Nothing waits for you. Permissions, questions and gates will come here.")
    for number, request in sorted(listed.items()):
        pending = request.state == "pending"
        kind = Content.styled(
            request.kind if pending else request.state, "$warning" if pending else theme.MUTED
        )
        job = theme.cell(f"job {request.job} {request.title}", 28).stylize("bold" if pending else theme.MUTED)
        age = (f"{theme.age(request.at):>3}  ", theme.MUTED)
        yield clipped(age, theme.cell(kind, 10), job, line(subject(request)), value=number)


def in_full(snapshot: Snapshot, number: int) -> Iterator[Row]:
    request = snapshot.request_detail(number)
    job = request.job
    question, choices = questions.parts(request)
    exact = bounded(question or "No criteria were given.", f"trace {job} {request.step}")
    options = [joined(": ", *choice) for choice in choices[:MOST_OPTIONS]]
    heading = "Wants to" if request.about == "write" else HEADINGS[request.kind]
    return sections(
        {
            heading: [*(row._replace(style="bold") for row in exact), *_why(request)],
            "Answers": [Row(option, gutter=f"{key}  ") for key, option in enumerate(options, 1)],
            "The agent's record": [Row(request.record)] if request.record else [],
            "Done so far": [Row(text, gutter="- ") for text in request.done],
            "The change": diff.files(request.diff, f"diff {job}") if request.diff else [],
        }
    )


def _why(request: RequestView) -> list[Row]:
    if request.kind == "permission":
        return [
            Row(
                f"{request.why} A rewind cannot undo what it does outside the worktree.".strip(),
                "$warning",
            )
        ]
    return [hint(request.why)] if request.why else []
