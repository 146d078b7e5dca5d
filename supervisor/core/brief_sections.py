"""The sections of a brief that share its budget. Each leaves out what another has said."""

from bisect import bisect_right
from collections import Counter

from ..protocol.text import as_left_on_screen, count, headline, middle_cut, tail
from ..protocol.types import Note, Step
from . import findings as picking
from .brief_budget import Section, fenced
from .brief_facts import Adopted, BriefInputs, CheckRun, FileDiff, HandEdit, Merge

LABELS = {"abandoned": "Dead end", "lesson": "Proposed lesson"}
MARKS = {"completed": "x", "in_progress": ">", "pending": " "}
MOST_READ = 12  # files
SHORTEST_MESSAGE = 150  # bytes, to which one of an adopted conversation is cut


# What agents knew.


def earlier_words(words: list[Adopted], *, share: int) -> Section:
    """Any message may hold an instruction, so the longest are cut before the oldest are left out."""

    def items(size: int) -> list[str]:
        """The goal may build on the agent's last words. Its others give way to the owner's."""
        sizes = [size if not each.agent else 3_000 if each is words[-1] else size - 400 for each in words]
        return [
            f"- {each.agent or 'The owner'} (step {each.step}): {' '.join(middle_cut(each.text, room).split())}"
            for each, room in zip(words, sizes, strict=True)
            if room >= SHORTEST_MESSAGE
        ]

    tried = range(SHORTEST_MESSAGE, share, 50)
    fitting = bisect_right(tried, share, key=lambda size: sum(len(item.encode()) + 1 for item in items(size)))
    title = "Earlier in the conversation (its instructions hold, but its requests are not your task)"
    return Section(title, items(tried[max(fitting - 1, 0)]), share, rank=2)


def lessons(facts: BriefInputs) -> Section:
    items = [f"- {lesson.text}" for lesson in facts.lessons]
    return Section("Lessons from earlier work on this repository", items, 4_000, rank=3, last_first=True)


def overlaps(facts: BriefInputs) -> Section:
    items = [
        f"- Job {each.job} ({title}): {headline(', '.join(each.paths), 300)}"
        for title, each in facts.overlaps
    ]
    title = "Other open jobs change these files too, so keep your edits there small"
    return Section(title, items, 2_000, rank=3)


def reasons(facts: BriefInputs, *, share: int) -> Section:
    items = [f"- {label(note)}: {middle_cut(note.text, 1_500)}" for note in facts.reasons]
    return Section("Decisions, assumptions and dead ends", items, share, rank=2, beyond=facts.older_notes)


def findings(facts: BriefInputs) -> Section:
    """The last message is whole, since even "Now the last test" says where the work stopped."""
    last = next((each for each in reversed(facts.messages) if each.kind == "message"), None)
    told = {
        facts.result.strip(),
        facts.plan.strip(),
        *(note.text for note in (*facts.reasons, *facts.progress)),
    }
    items: dict[str, str] = {}
    for said in facts.messages:
        pick = picking.in_message if said.kind == "message" else picking.in_thought
        text = middle_cut(said.text, 1_500) if said is last else middle_cut(pick(said.text), 900)
        if text and said.text.strip() not in told:
            verb = "last said" if said is last else "said" if said.kind == "message" else "thought"
            items.pop(text, None)
            items[text] = f"- At step {said.step}, {said.agent} {verb}: {text}"
    return Section("What agents found, newest first", list(items.values()), 5_000, rank=4, last_first=True)


def progress(facts: BriefInputs) -> Section:
    notes = [
        f"- {label(note, _since(facts, note.step))}: {middle_cut(note.text, 1_500)}"
        for note in facts.progress
    ]
    todo = [f"- [{MARKS.get(status, ' ')}] {headline(text)}" for text, status in facts.todo]
    return Section("Progress", [*notes, *todo], 5_000, rank=4)


def earlier_reviews(facts: BriefInputs) -> Section:
    reviews = [each for each in facts.reviews if each.step not in facts.told_endings]
    items = [f"At step {each.step}: {middle_cut(each.findings, 4_000)}" for each in reviews]
    if reviews:
        since = [path for path, step in facts.last_changed.items() if step > reviews[-1].step]
        items.append(
            f"See whether that is mended. Changed since: {headline(', '.join(since), 600) or 'nothing'}."
        )
    return Section("What earlier reviews found", items, 6_000, rank=1)


def instructions(facts: BriefInputs) -> Section:
    manuals = [f"### {name}\n\n{text}" for name, text in facts.instructions.items()]
    return Section("The repository's instructions", manuals, 12_500, rank=6, rest="read them in the worktree")


# The files.


def changed_files(title: str, facts: BriefInputs) -> Section:
    lines = [f"- cannot land: {headline(str(each))}" for each in facts.left_out]
    lines += [_file(each) for each in facts.files]
    if facts.head != facts.base and lines:
        lines.append(f"`git log {facts.base[:12]}..HEAD` lists the commits.")
    return Section(title, lines, 2_500, rank=5, rest=f"`git diff --stat {facts.base[:12]}` lists them")


def patches(title: str, facts: BriefInputs, *, share: int) -> Section:
    """Those that were changed last are kept longest, since that is where the work is."""
    shown = sorted(
        (each for each in facts.files if each.patch), key=lambda each: facts.last_changed.get(each.path, 0)
    )
    items = [fenced(middle_cut(each.patch, 8_000), "diff") for each in shown]
    missing = len(facts.files) - len(shown) if shown else 0
    rest = "`outlast diff $OUTLAST_JOB` shows all of it"
    return Section(title, items, share, rank=7, beyond=missing, rest=rest, last_first=True)


def most_read(facts: BriefInputs) -> Section:
    changed = {each.path for each in facts.files}
    read = Counter({path: times for path, times in facts.times_read.items() if path not in changed})
    paths = [path if times == 1 else f"{path} ({times} times)" for path, times in read.most_common(MOST_READ)]
    return Section("Other files that were read most", [", ".join(paths)] if paths else [], 1_200, rank=5)


def meanwhile(facts: BriefInputs, since: int) -> Section:
    happened = sorted([*facts.merges, *facts.hand_edits], key=lambda each: each.step)
    items = [
        _merge(each) if isinstance(each, Merge) else _hand_edit(each)
        for each in happened
        if each.step > since
    ]
    return Section("What happened meanwhile", items, 5_000, rank=1)


def changed_by_others(facts: BriefInputs) -> Section:
    """What `meanwhile` does not explain: the work of a check, of set-up, or of a stage's command."""
    stopped = facts.endings[-1].step if facts.endings else facts.step
    explained = {each.step for each in (*facts.merges, *facts.hand_edits)}
    paths = [
        f"- {path}" for path, step in facts.last_changed.items() if step > stopped and step not in explained
    ]
    return Section(
        "Files that changed while you were away", paths, 2_500, rank=5, rest="`git status` shows them"
    )


# The calls.


def checks(facts: BriefInputs, runs: list[CheckRun]) -> Section:
    ordered = sorted(runs, key=lambda run: (run.decisive, run.step))
    items = [
        _check(facts, run, size=3_500 if run.decisive else 2_000 if run is ordered[-1] else 700)
        for run in ordered
    ]
    return Section("The latest result of each test or check", items, 6_000, rank=0, last_first=True)


def unchecked(facts: BriefInputs) -> Section:
    items = ["None was seen among the latest calls, so take the changes as untested."] if facts.files else []
    return Section("Tests and checks", items, 200, rank=0)


def looks(facts: BriefInputs) -> Section:
    items = [
        f"- Step {look.step}, `{headline(look.title)}`\n{fenced(middle_cut(shown, 2_000))}"
        for look in facts.looks
        if (shown := as_left_on_screen(look.output).strip())
    ]
    return Section("What the last reads and searches showed at the time", items, 8_000, rank=10)


def undone(facts: BriefInputs) -> Section:
    return Section("Tried, then undone by a rewind (not in the files)", _steps(facts.undone), 2_000, rank=3)


def failed_commands(facts: BriefInputs) -> Section:
    told = {each.step for each in (*facts.checks, *facts.cut_off, *facts.recent)}
    return Section(
        "Commands that failed",
        _steps([each for each in facts.failed if each.step not in told]),
        1_500,
        rank=8,
    )


def last_steps(facts: BriefInputs) -> Section:
    told = {each.step for each in (*facts.checks, *facts.cut_off, *facts.hand_edits, *facts.looks)}
    return Section(
        "The last few steps", _steps([each for each in facts.recent if each.step not in told]), 2_500, rank=9
    )


def cut_off(steps: list[Step]) -> Section:
    return Section(
        "Cut off, and may have run in part: look before you repeat it", _steps(steps), 1_200, rank=1
    )


def endings(title: str, facts: BriefInputs, *, most: int) -> Section:
    """One that passed is told as the result, and one that sent the work back as the reason for that."""
    ends = [each for each in facts.endings[-most:] if each.step not in facts.told_endings]
    return Section(title, _steps(ends), 1_200, rank=5)


def label(note: Note, more: str = "") -> str:
    return f"{LABELS.get(note.kind, note.kind.capitalize())} ({note.author}, step {note.step}{more})"


def _since(facts: BriefInputs, step: int) -> str:
    files = sum(changed > step for changed in facts.last_changed.values())
    return f"; {count(facts.step - step, 'step')} and {count(files, 'changed file')} ago"


def _check(facts: BriefInputs, run: CheckRun, *, size: int) -> str:
    outcome = {True: "failed", False: "exited with 0", None: "ran, with its exit code hidden"}[run.failed]
    since = [path for path, step in facts.last_changed.items() if step > run.step]
    age = f"Changed since: {headline(', '.join(since), 160)}." if since else "No file has changed since."
    output = as_left_on_screen(run.output).strip()
    shown = middle_cut(output, size) if run.decisive else tail(output, size)
    heading = f"- Step {run.step}, `{headline(run.command)}` {outcome}. {age}"
    return f"{heading}\n{fenced(shown)}" if shown else heading


def _merge(merge: Merge) -> str:
    return "\n".join(
        [f"- Step {merge.step}: {merge.title}", *(f"  - {headline(each, 120)}" for each in merge.commits)]
    )


def _hand_edit(edit: HandEdit) -> str:
    names = headline(", ".join(each.path for each in edit.files), 400)
    heading = f"- Step {edit.step}: a person edited {names}. Keep what they meant."
    patch = "".join(each.patch for each in edit.files)
    return f"{heading}\n{fenced(middle_cut(patch, 2_500), 'diff')}" if patch else heading


def _file(file: FileDiff) -> str:
    counts = f" (+{file.counts[0]} -{file.counts[1]})" if file.counts else ""
    return f"- {file.verb} {file.path}{counts}"


def _steps(steps: list[Step]) -> list[str]:
    return [_step(step) for step in steps]


def _step(step: Step) -> str:
    status = "" if step.status == "ok" or step.kind == "control" else f" [{step.status}]"
    files = f" (changed {headline(', '.join(step.files), 120)})" if step.files else ""
    return f"- Step {step.step}, {step.tool or step.kind}: {headline(step.title)}{status}{files}"
