"""The plan of a split job: what makes one valid, how it is drawn, and the text in which a person edits it."""

import re
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from ..protocol.text import headline
from ..protocol.types import NOTE_LIMIT, Refusal, require_size
from . import events as e
from .job import Job
from .state import Part
from .steps import control, withdraw

MOST_PARTS = 12
MOST_DEPTH = 6  # parts in the longest chain
LONGEST_TITLE = 200  # bytes
KEY = re.compile(r"[a-z0-9][a-z0-9_.-]{0,39}")

HEADING = re.compile(r"^#+[ \t]*part[ \t]+([^\s:]+)[ \t]*:[ \t]*(.*)$", re.IGNORECASE | re.MULTILINE)
FIELD = re.compile(r"\s*^(after|agent)[ \t]*:(.*)$", re.IGNORECASE | re.MULTILINE)
HOW_TO_EDIT = """<!-- Each part begins with `# Part KEY: TITLE`. The lines `after: KEY, KEY` and `agent: NAME`
     may follow. The rest is its task, which is all that its agent is told of the goal. -->"""


def make_part(key: str, title: str, after: Sequence[str], agent: str | None = None) -> Part:
    """Keys are the same in any letter case."""
    key, title = key.strip().lower(), " ".join(title.split())
    if not KEY.fullmatch(key):
        raise Refusal(f"The key {headline(key, 50)!r} must be up to 40 letters, digits, dots and dashes.")
    require_size(LONGEST_TITLE, f"title of the part {key}", title)
    return Part(key, title, tuple(dict.fromkeys(each.strip().lower() for each in after)), agent)


def problem(parts: Sequence[Part]) -> str | None:
    """Why the plan cannot be carried out, and the mend."""
    keys = [part.key for part in parts]
    if not parts:
        return "It has no part. Propose at least one."
    if len(parts) > MOST_PARTS:
        return f"It has {len(parts)} parts, and {MOST_PARTS} is the most. Make some of them one."
    for part in parts:
        if keys.count(part.key) > 1:
            return f"Two parts have the key {part.key}. Give each its own."
        if unknown := [key for key in part.after if key not in keys]:
            return f"The part {part.key} comes after {headline(unknown[0], 50)}, which is none of {', '.join(keys)}."
    try:
        depth = max(_depths(parts).values()) + 1
    except CycleError as cycle:
        return f"These parts wait for each other: {' → '.join(cycle.args[1])}. Take one `after` out."
    if depth > MOST_DEPTH:
        return f"It has a chain of {depth} parts, and {MOST_DEPTH} is the most. Make some of them one."
    return None


def in_order(parts: Sequence[Part]) -> list[Part]:
    """Each after all that it waits for. The plan must be valid."""
    depths = _depths(parts)
    return sorted(parts, key=lambda part: depths[part.key])


def draw(parts: Sequence[Part]) -> str:
    """One line for each part. Those with the same indent can work at the same time."""
    depths = _depths(parts)
    lines: list[str] = []
    for part in in_order(parts):
        indent = "   " * (depths[part.key] - 1) + "└─ " if part.after else ""
        after = f"  ← {', '.join(part.after)}" if part.after else ""
        agent = f"  [{part.agent}]" if part.agent else ""
        lines.append(f"{indent}{part.key}: {part.title}{agent}{after}")
    return "\n".join(lines)


def propose(part: Part, task: str, agent: str | None) -> list[e.Event]:
    """`agent` is None if it is a person who proposes."""
    step = control("part", f"part {part.key}: {part.title}", task, agent=agent)
    return [step, e.PartProposed(part=part)]


def withdraw_part(key: str, agent: str | None) -> list[e.Event]:
    return [control("part", f"withdrew the part {key}", agent=agent), e.PartWithdrawn(key=key)]


def edit(job: Job, tasks: Mapping[Part, str], author: str) -> list[e.Event]:
    """A person's plan takes the place of the agent's, and the gate asks anew."""
    if not job.progress.parts or job.part_jobs or not job.open_requests("gate"):
        raise Refusal(f"Job {job.id} has no plan of parts that waits at a gate, so there is none to edit.")
    events: list[e.Event] = [*withdraw(job, "gate"), control("amend", f"{author} edited the parts")]
    events += [e.PartWithdrawn(key=part.key) for part in job.progress.parts]
    events += [event for part, task in tasks.items() for event in propose(part, task, None)]
    return [*events, e.Released()] if job.hold == "interrupted" else events


def as_text(tasks: Mapping[Part, str]) -> str:
    sections = [HOW_TO_EDIT]
    for part in in_order(list(tasks)):
        lines = [f"# Part {part.key}: {part.title}", f"after: {', '.join(part.after)}".strip()]
        lines += [f"agent: {part.agent}"] if part.agent else []
        task = HEADING.sub(r" \g<0>", tasks[part].strip())  # such a line of a task must not begin a part
        sections.append("\n".join([*lines, "", f" {task}" if FIELD.match(task) else task]))
    return "\n\n".join(sections) + "\n"


def parse(text: str) -> dict[Part, str]:
    """The parts and their tasks. Refuses a plan that is not valid."""
    before, *pieces = HEADING.split("\n".join(text.removeprefix("\ufeff").splitlines()))
    if stray := re.sub(r"<!--.*?-->", "", before, flags=re.DOTALL).strip():
        raise Refusal(f"{headline(stray, 60)!r} belongs to no part. Put a line `# Part KEY: TITLE` above it.")
    found = [_parse_part(*pieces[at : at + 3]) for at in range(0, len(pieces), 3)]
    if why := problem([part for part, _ in found]):
        raise Refusal(f"The plan cannot be used. {why}")
    return dict(found)


def _parse_part(key: str, title: str, body: str) -> tuple[Part, str]:
    after: list[str] = []
    agent = None
    while field := FIELD.match(body):
        body = body[field.end() :]
        if field[1].lower() == "after":
            after += field[2].replace(",", " ").split()
        else:
            agent = field[2].strip() or None
    part = make_part(key, title, after, agent)
    return part, require_size(NOTE_LIMIT, f"task of the part {part.key}", body.strip())


def _depths(parts: Sequence[Part]) -> dict[str, int]:
    """How many parts stand before each, in its longest chain."""
    graph = {part.key: part.after for part in parts}
    depths: dict[str, int] = {}
    for key in TopologicalSorter(graph).static_order():
        depths[key] = max((depths[earlier] + 1 for earlier in graph.get(key, ())), default=0)
    return depths
