"""What a brief says of the agent's tools. It names only those that the stage can use."""

from .workflow import Stage

REMINDER = """\
You ended your turn without a report. If work remains, do it. Then call the `report` tool of the MCP server \
`outlast` with the verdict `pass`, `fail` or `halt` and a summary."""

_OPENING = """\
A supervisor records your work, and another agent may have to take over at any moment without this \
conversation. It has given you these tools, on the MCP server `outlast`. Use the shell commands only if you lack that:
"""
_NOTE = """\
- `note(kind, text)`, or `outlast note KIND TEXT`: record each `decision`, `assumption` and `abandoned` \
approach as you go, with the reason. `done`, `next` and `artifact` record progress."""
_LESSON = """ A `lesson` is a lasting fact about the repository that cost you time, such as how to run its tests or \
what is generated. Later jobs are told it."""
_RECALL = """\
- `recall(query)`, or `outlast recall TEXT`: search the earlier steps and notes of this job and of the repository's \
others. "step 12" fetches one."""
_ASK = """\
- `ask(question)`, or `outlast ask TEXT`: ask the owner what the spec leaves open and you cannot safely assume. \
The answer may take hours."""
_ASK_TO_WRITE = """ If the work needs to write to a path that the sandbox refuses, ask with `write` = PATH \
(`--write PATH`)."""
_EFFECT = """\
- `effect(key, command)`, or `outlast effect KEY -- CMD`: run a command outside the sandbox, to send, publish \
or change something there. The owner may be asked first. A key that is done is never run again."""
_REPORT = """\
- `report(verdict, summary)`, or `outlast report VERDICT TEXT`: call it once, at the end. The verdict is \
{verdicts}, `halt` if a person must decide something first.
"""
_WRITERS_VERDICTS = "`pass` if the work is done, `fail` if you could not do it"
_REVIEWERS_VERDICTS = "`pass` if the change is right, `fail` if it needs more work"
_FOR_WRITERS = """\
Stay in this worktree and on its branch. You need not commit. Give a push or a deploy a call of its own: it may be \
held until the owner approves it. No command can prompt for input."""
_FOR_REVIEWERS = """\
In the summary, give each fault a line of its own, as `PATH:LINE: what is wrong` or `PATH:FIRST-LAST: what is wrong`, \
with the path from the top of the repository. The writer then gets it with that code."""
_FOR_READERS = "Stay in this worktree, and change nothing. No command can prompt for input."


def how_to_work(stage: Stage, *, unattended: bool) -> str:
    writes = stage.writes
    lines = [_OPENING, _NOTE + _LESSON if writes else _NOTE, _RECALL]
    if not unattended:
        lines.append(_ASK + _ASK_TO_WRITE if writes else _ASK)
    if writes:
        lines.append(_EFFECT)
    lines.append(_REPORT.format(verdicts=_REVIEWERS_VERDICTS if stage.reviews else _WRITERS_VERDICTS))
    if stage.reviews:
        lines.append(_FOR_REVIEWERS)
    return "\n".join([*lines, _FOR_WRITERS if writes else _FOR_READERS])
