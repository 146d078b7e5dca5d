"""One step of a transcript as the lines that show it. They are made in a thread, and kept."""

import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from textual.content import Content

from ....supervisor.client import talk
from ....supervisor.client.client import EXPECTED_ERRORS
from ....supervisor.client.snapshot import Snapshot
from ....supervisor.protocol.text import middle_cut, tail
from ....supervisor.protocol.types import Step
from ....supervisor.protocol.views import RequestView
from ...present import questions, wording
from ...present.wording import line
from .. import theme
from ..pages import output
from ..pages.rows import MOST, Row, fitted, hint
from ..theme import MUTED

GUTTER = 9  # columns, for a speaker or a step's number
CALLS = ("tool", "check", "effect", "files")
SHORT = 50  # characters, which any row has room for
# A message with none of these is spared the parser, which is slow to load.
MARKDOWN = re.compile(r"[`*_#|&~\[\\]|^\s*(?:[-+>=]|\d+[.)])", re.MULTILINE)
PREVIEW = 4  # last lines of a failed call's output, which show while it is folded
LAST_OUTPUT = 4_000  # bytes, of a program that ended an attempt
AGENT, PERSON = "bold $secondary", "bold $warning"
BAR = Content.styled(" " * GUTTER + "│ ", theme.FAINT)
ASKS = {"permission": "asked to run", "question": "asked", "gate": "waited for approval"}


@dataclass(frozen=True, eq=False)
class Line:
    content: Content
    step: int | None = None  # None between two blocks, and after the last
    head: "Block | None" = None  # its end is drawn late, since it has a clock


GAP = Line(Content())


class Block(NamedTuple):
    step: Step
    lines: list[Line]
    folds: bool = False
    expanded: bool = False
    by_person: bool = False


class Look(NamedTuple):
    """All that decides how a step is shown."""

    job: int
    width: int
    expanded: bool
    user: str  # whose words are "you"


def block(snapshot: Snapshot, step: Step, look: Look) -> Block:
    text, result = snapshot.step_texts(look.job, step.step)
    if said := _said(snapshot, step, text, look):
        lines = [Line(_faded(each, step), step.step) for each in _speech(said, look.width)]
        return Block(step, [GAP, *lines], by_person=said.style == PERSON)
    made = Block(step, [], _folds(step, text, result), look.expanded)
    made.lines.append(Line(_title(made), step.step, made))
    rows = (
        _opened(snapshot, step, text, result, look.job)
        if look.expanded
        else _folded(snapshot, step, text, result, look.job)
    )
    made.lines.extend(Line(_faded(each, step), step.step) for each in under_bar(rows, look.width))
    return made


def _folds(step: Step, text: str, result: str) -> bool:
    """Whether it has more to show than its row."""
    return bool(result or step.files or step.kind in CALLS or len(text) > SHORT or text not in step.title)


def head(line: Line, size: talk.EditSize | None, width: int) -> Content:
    assert line.head
    step = line.head.step
    if size and size.old_names:
        step = replace(step, files=[path for path in step.files if path not in size.old_names])
    parts: list[Content] = []
    if files := wording.changed_files(step) if step.files and not wording.names_its_files(step) else "":
        parts.append(Content.styled(files, "$success"))
    if size and (size.added or size.removed):
        parts.append(Content.assemble((f"+{size.added} ", "$success"), (f"-{size.removed}", "$error")))
    if step.status == "running":
        parts.append(Content.styled(f"running {wording.span(clock(step)).replace('.0', '')}", "$primary"))
    elif step.status != "ok" and step.kind != "control":
        parts.append(Content.styled(step.status, theme.COLOURS[wording.STEP_COLOURS[step.status]]))
    if step.seconds and step.seconds >= 1:
        parts.append(Content.styled(wording.span(step.seconds), MUTED))
    if step.undone:
        parts.append(Content("undone"))
    outcome = Content("  ").join(parts).truncate(width // 2, ellipsis=True)
    return _faded(theme.spread(line.content, outcome, width), step)


def clock(step: Step) -> int:
    return int(max(time.time() - step.at, 0)) if step.status == "running" else 0


def under_bar(rows: Iterable[Row], width: int) -> Iterator[Content]:
    room = width - BAR.cell_length
    return (BAR + _drawn(part, room) for row in rows for part in fitted(row, room))


class Speech(NamedTuple):
    who: str
    style: str
    rows: list[Row]


def writing(agent: str, text: str, width: int) -> list[Content]:
    """The message that the model is in the middle of."""
    rows = [Row(each) for each in output.lines(tail(text, LAST_OUTPUT))]
    return list(_speech(Speech(agent, AGENT, [*rows, hint("writing…")]), width))


def _speech(said: Speech, width: int) -> Iterator[Content]:
    room = width - GUTTER
    name = theme.cell(said.who, GUTTER - 1).stylize(said.style)
    for index, part in enumerate(part for row in said.rows for part in fitted(row, room)):
        yield (Content(" " * GUTTER) if index else name) + _drawn(part, room)


def _said(snapshot: Snapshot, step: Step, text: str, look: Look) -> Speech | None:
    """None for a step that is no message."""

    def person(name: str, rows: list[Row]) -> Speech:
        return Speech("you" if name == look.user else name, PERSON, rows)

    job, words = look.job, middle_cut(text or step.title, MOST)
    if step.kind == "request" and (request := talk.request_at(snapshot, job, step.step)):
        if request.step == step.step:
            ours = request.kind == "question" and request.about != "question"
            return Speech(
                "Outlast" if ours else talk.agent_at(snapshot, job, step.step), AGENT, _asked(request)
            )
        return person(request.author, _answered(request)) if request.author else None
    if step.subkind == "start" or (step.subkind == "adopted_words" and not step.agent):
        return person(snapshot.job(job).owner, [Row(words)])
    if step.subkind == "feedback" and not step.agent:
        return person(snapshot.author(job, step.step), [Row(words)])
    if step.kind == "message" or step.subkind == "adopted_words":
        return Speech(step.agent or "", AGENT, _message(words))
    if step.subkind == "part" and text:  # a gate approves these, so they are shown whole
        return Speech(
            step.agent or "you",
            AGENT if step.agent else PERSON,
            [Row(line(step.title), "bold"), *_message(words)],
        )
    if step.subkind in ("report pass", "report fail", "report halt"):
        verdict = Row(
            f"reports {step.subkind[7:]}", "$success" if step.subkind == "report pass" else "$error"
        )
        return Speech(step.agent or "", AGENT, [verdict, *_message(words)])
    return None


def _message(text: str) -> list[Row]:
    """A plain command's messages are its output, which may have colours."""
    if "\x1b" in text:
        return [Row(each) for each in output.lines(text)]
    return [Row(text, fit="markdown" if MARKDOWN.search(text) else "wrap")]


def _asked(request: RequestView) -> list[Row]:
    question, choices = questions.parts(request)
    lead = "asked to" if request.about == "write" else ASKS[request.kind]
    options = [Row(option, MUTED, f"{number} ") for number, (option, _) in enumerate(choices, 1)]
    return [Row(f"{lead}: {middle_cut(question, MOST)}".removesuffix(": "), "$warning"), *options]


def _answered(request: RequestView) -> list[Row]:
    words = [Row(middle_cut(request.answer, MOST))] if request.answer else []
    if request.state == "answered":
        return words
    wider = f" for the {request.scope}" if request.scope in ("job", "repo") else ""
    return [Row(request.state + wider, "$success" if request.state == "approved" else "$error"), *words]


def _title(block: Block) -> Content:
    step = block.step
    arrow = ("▾" if block.expanded else "▸") if block.folds else " "
    start = Content.styled(f"{step.step:{GUTTER - 3}} {arrow} ", MUTED)
    if step.under is not None:
        start += Content.styled("│ ", "$secondary")
    title = line(step.title)
    if step.kind == "control":
        quiet = step.subkind in ("notice", "commit")
        return start + Content.styled(
            title, "$error" if step.status == "failed" else MUTED if quiet else AGENT
        )
    if step.kind in ("thought", "note", "request"):
        return start + Content.styled(title, f"italic {MUTED}" if step.kind == "thought" else MUTED)
    verb = {"shell": "$", "other": "call", "base": "check"}.get(step.tool or "", wording.verb(step))
    return Content.assemble(start, (f"{verb} ", "$primary"), title)


def _folded(snapshot: Snapshot, step: Step, text: str, result: str, job: int) -> list[Row]:
    """A failure shows its last output unasked."""
    if step.subkind == "attempt_end":
        printed = "\n".join([*talk.last_lines(snapshot, job, step.step), text]).strip()
        return [Row(each) for each in output.lines(tail(printed, LAST_OUTPUT))] if printed else []
    if step.status in ("failed", "denied") and result.strip():
        last = [each for each in output.lines(tail(result, LAST_OUTPUT)) if each.plain.strip()]
        return [Row(each, fit="clip") for each in last[-PREVIEW:]]
    return []


def _opened(snapshot: Snapshot, step: Step, text: str, result: str, job: int) -> list[Row]:
    """A call's diff and its output. Its input is left out where the title or the diff says as much."""
    if step.subkind == "attempt_end":
        text = "\n".join([*talk.last_lines(snapshot, job, step.step), text])
    rows: list[Row] = []
    edited = step.tool == "edit" and bool(step.files)
    if step.tool in ("shell", "read", "search") or step.kind == "check":
        if "\n" in step.title or len(step.title) > 60:
            rows.append(hint(step.title))
    elif text and not edited:
        rows += (row._replace(style=MUTED) if result else row for row in output.rows(text, "y"))
    if result and not (edited and step.status == "ok"):
        rows += output.rows(result, "Y")
    if step.files:
        rows += _diff(snapshot, job, step.step)
    return rows or ([] if step.status == "running" else [hint("No output.")])


def _diff(snapshot: Snapshot, job: int, step: int) -> list[Row]:
    from ..pages.diff import files

    try:
        text = snapshot.step_diff(job, step).text
    except EXPECTED_ERRORS as error:
        return [Row(line(str(error), 600), "$error")]
    return list(files(text, f"diff {job} {step}"))


def _drawn(row: Row, room: int) -> Content:
    body = Content.assemble(row.text)
    if " on " in row.style:  # a background fills the row
        body = body.truncate(max(room - len(row.gutter), 1), pad=True)
    return Content.assemble((row.gutter, MUTED), body.stylize_before(row.style) if row.style else body)


def _faded(content: Content, step: Step) -> Content:
    return Content.styled(content.plain, theme.FAINT) if step.undone else content
