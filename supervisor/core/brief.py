"""The record, rendered for the next agent. It needs no model, so a dead agent cannot block a hand-over.

This file says which sections each kind of brief has. `brief_sections.py` writes them, and `brief_budget.py` fits them.
"""

from collections.abc import Iterable

from ..protocol.text import headline, middle_cut
from ..protocol.types import Note
from . import brief_sections as sections
from .brief_budget import Part, Section, fenced, fit, render
from .brief_facts import BriefInputs
from .brief_tools import how_to_work


def brief(facts: BriefInputs) -> str:
    """All that a fresh agent is told. A reviewer is not given the writer's story."""
    reviewing = facts.stage.reviews
    where = f"\nYou start in {facts.subfolder}/. Paths below are from the top." if facts.subfolder else ""
    if facts.task_file:
        where += (
            f"\nThe goal is the text of {facts.task_file}. Its links, such as to pictures, are from that file's "
            "folder. Read there what the worktree lacks, but change files only in the worktree."
        )
    whole = [
        ("Goal", facts.goal),
        (
            "Your task",
            f"{facts.stage.prompt}{where}\n\n{how_to_work(facts.stage, unattended=facts.unattended)}",
        ),
        _commit_message(facts),
        ("What the owner has said", _said(facts.said)),
        *((each.title, each.text) for each in facts.adopted_texts if not (reviewing and each.agent)),
        ("The plan", "" if facts.plan == facts.result and not reviewing else facts.plan),
        ("The previous stage's result", "" if reviewing else facts.result),
        ("Why the work came back", facts.setback),
        _effects(facts),
    ]
    return render(whole + fit(_for_review(facts) if reviewing else _for_work(facts)))


def update(facts: BriefInputs, since: int) -> str:
    """What has changed, for an agent whose own conversation knows everything up to step `since`."""
    going_on = f"Continue your work on: {headline(facts.goal)}\nWhen you are done, call `report` again."
    whole = [
        ("Carry on", going_on),
        _commit_message(facts),
        ("What the owner has said", _said(note for note in facts.said if note.step > since)),
        ("Why the work came back", facts.setback),
        _effects(facts),
    ]
    news = [
        sections.endings("Why you were stopped", facts, most=1),
        sections.meanwhile(facts, since),
        sections.changed_by_others(facts),
        sections.overlaps(facts),
        sections.checks(facts, [run for run in facts.checks if run.decisive]),
        sections.cut_off([step for step in facts.cut_off if step.step > since]),
    ]
    return render(whole + fit(news))


def steering(said: Iterable[Note]) -> str:
    return render([("The owner says", _said(said))])


def _for_work(facts: BriefInputs) -> list[Section]:
    return [
        sections.earlier_words(facts.adopted_words, share=12_000),
        sections.lessons(facts),
        sections.reasons(facts, share=14_000),
        sections.findings(facts),
        sections.undone(facts),
        sections.progress(facts),
        sections.meanwhile(facts, 0),
        sections.changed_files("Files changed so far (already in the worktree)", facts),
        sections.patches("The diff so far", facts, share=12_000),
        sections.overlaps(facts),
        sections.most_read(facts),
        sections.checks(facts, facts.checks) if facts.checks else sections.unchecked(facts),
        sections.failed_commands(facts),
        sections.looks(facts),
        sections.last_steps(facts),
        sections.cut_off(facts.cut_off),
        sections.endings("How earlier attempts ended", facts, most=5),
        sections.instructions(facts),
    ]


def _for_review(facts: BriefInputs) -> list[Section]:
    return [
        sections.earlier_words([each for each in facts.adopted_words if not each.agent], share=4_000),
        sections.lessons(facts),
        sections.reasons(facts, share=6_000),
        sections.earlier_reviews(facts),
        sections.changed_files("Files changed", facts),
        sections.patches("The change", facts, share=20_000),
        sections.instructions(facts),
    ]


def _commit_message(facts: BriefInputs) -> Part:
    if not facts.stage.writes:
        return "", ""
    lines = [
        "The job lands as one commit. Give `report` its `message` (`--message` in the shell): a subject, a blank "
        "line, and a body that says what changed and why. It is about the whole change, and not only this round."
    ]
    if facts.message:
        lines.append(
            f"This one stands unless you give another:\n\n{fenced(middle_cut(facts.message, 2_000))}"
        )
    elif facts.subjects:
        lines.append("Follow the style of the repository's recent subjects:")
        lines += [f"- {each}" for each in facts.subjects]
    return "The commit message", "\n".join(lines)


def _effects(facts: BriefInputs) -> Part:
    title = "Effects outside the worktree, which you must not repeat unless asked"
    return title, "\n".join(f"- {effect}" for effect in facts.effects)


def _said(notes: Iterable[Note]) -> str:
    undone = ", about work that has since been undone"
    return "\n".join(
        f"- {sections.label(note)}{undone if note.undone else ''}: {note.text}" for note in notes
    )
