"""The bounded queries behind the brief."""

from ..core.brief_facts import BriefInputs, Review
from ..core.lessons import bearing_on
from ..core.lineage import Span, contains, undone
from ..protocol.types import Note, Step
from . import brief_adopted, brief_calls, brief_files, commit_message, effects, lessons, relations
from .change import change_at
from .reader import NOT_RETRACTED, Reader

MOST_NOTES = 200
_REASONS = "('decision', 'assumption', 'abandoned', 'lesson')"
_HAS_CHANGES = "EXISTS (SELECT 1 FROM changes c WHERE c.job = steps.job AND c.step = steps.step)"


def gather(reader: Reader, job: int, at: int) -> BriefInputs:
    """Everything that a job's brief at a step is written from."""
    plan, state, live = reader.plan(job), reader.state(job, at), reader.lineage(job, at)
    current = plan.workflow.stage(state.stage)
    # During a check or a gate, the brief is that of the stage which the work would go back to.
    stage = plan.workflow.agent_stage(current) or current
    goal, change, git = reader.goal(job, at), change_at(reader, job, at), reader.git_state(job, at)
    reasons, older_reasons = _notes(reader, job, live, f"kind IN {_REASONS}")
    progress, older_progress = _notes(reader, job, live, f"kind NOT IN {_REASONS}")
    checks = brief_calls.checks(reader, job, live, sent_back=state.checks == "failed")
    endings, reviews = _endings(reader, job, live), _reviews(reader, job, live, stage.name)
    times_read = brief_calls.times_read(reader, job, live)
    opening = brief_adopted.opening(reader, job, live)
    overlaps = relations.overlaps(reader, job) if change.files and at == reader.latest(job) else []
    oldest_dated = min((each.step for each in (*progress, *checks, *endings, *reviews)), default=0)

    def text_of(step: int | None) -> str:
        return reader.texts(job, step)[0] if step else ""

    return BriefInputs(
        step=at,
        goal=goal,
        task_file=plan.task_file,
        stage=stage,
        subfolder=plan.subfolder,
        unattended=plan.unattended,
        instructions={name: text for name, text in plan.instructions.items() if name not in state.loads},
        subjects=plan.recent_subjects,
        message=commit_message.proposal_at(reader, job, at),
        said=said_by_people(reader, job, 0, at),
        plan=text_of(state.plan_step),
        result=text_of(state.result_step),
        setback=text_of(state.setback_step),
        told_endings={step for step in (state.plan_step, state.result_step, state.setback_step) if step},
        reviews=reviews,
        effects=[
            entry.describe(job)
            for entry in effects.active_effects(reader, job)
            if entry.job != job or entry.step <= at
        ],
        lessons=bearing_on(
            lessons.of_repository(reader, reader.row(job).repo), goal, [*change.paths, *times_read]
        ),
        adopted_words=brief_adopted.texts(reader, job, opening, "adopted_words"),
        adopted_texts=brief_adopted.texts(reader, job, opening, "adopted_text"),
        reasons=reasons,
        progress=progress,
        older_notes=older_reasons + older_progress,
        todo=list(state.todo),
        messages=brief_calls.messages(reader, job, live),
        base=change.base,
        left_out=change.left_out,
        head=git.head if git else change.base,
        files=brief_files.described(reader, job, change.files),
        last_changed=brief_adopted.last_edited(reader, job, opening)
        | brief_files.last_changed(reader, job, oldest_dated, at),
        times_read=times_read,
        merges=brief_files.merges(reader, job, live),
        hand_edits=brief_files.hand_edits(reader, job, live),
        overlaps=[(reader.row(each.job).title, each) for each in overlaps],
        checks=checks,
        looks=brief_calls.looks(reader, job, live),
        endings=endings,
        cut_off=brief_calls.cut_off(reader, job, live),
        failed=reader.find(job, live, "kind = 'tool' AND status = 'failed'", most=8),
        undone=reader.find(job, undone(live), f"kind IN ('tool', 'files') AND {_HAS_CHANGES}", most=12)
        or reader.find(job, undone(live), "kind = 'tool'", most=12),
        recent=reader.find(job, live, "kind IN ('tool', 'files', 'check')", most=8),
    )


def said_by_people(reader: Reader, job: int, after: int, at: int) -> list[Note]:
    live = reader.lineage(job, at)
    sql = f"""SELECT step, kind, text, author FROM notes
        WHERE job = ? AND step > ? AND step <= ? AND person AND {NOT_RETRACTED} ORDER BY step"""
    rows = reader.db.execute(sql, (job, after, at, at))
    return [Note(*row, undone=not contains(live, row[0])) for row in rows]


def _notes(reader: Reader, job: int, live: list[Span], where: str) -> tuple[list[Note], int]:
    """The agents' newest notes, and how many older ones there are."""
    among = (
        f"FROM notes WHERE job = ? AND step BETWEEN ? AND ? AND NOT person AND {NOT_RETRACTED} AND {where}"
    )
    notes: list[Note] = []
    total = 0
    for span in live:
        sql = f"SELECT step, kind, text, author {among} ORDER BY step DESC LIMIT ?"
        notes += [
            Note(*row) for row in reader.db.execute(sql, (job, *span, live[0][1], MOST_NOTES - len(notes)))
        ]
        total += reader.db.execute(f"SELECT count(*) {among}", (job, *span, live[0][1])).fetchone()[0]
    return notes[::-1], total - len(notes)


def _endings(reader: Reader, job: int, live: list[Span]) -> list[Step]:
    """The steps at which the last few agents' attempts ended."""
    sql = """SELECT DISTINCT last_step FROM attempts
        WHERE job = ? AND agent IS NOT NULL AND last_step IS NOT NULL ORDER BY last_step DESC"""
    ends = [(step, step) for (step,) in reader.db.execute(sql, (job,)) if contains(live, step)]
    return reader.find(job, ends[:5])


def _reviews(reader: Reader, job: int, live: list[Span], stage: str) -> list[Review]:
    """The last two in which this stage sent the work back."""
    sql = "SELECT last_step FROM attempts WHERE job = ? AND stage = ? AND failure = 'review_failed' ORDER BY last_step"
    ends = [step for (step,) in reader.db.execute(sql, (job, stage)) if contains(live, step)]
    return [Review(step, reader.texts(job, step)[0]) for step in ends[-2:]]
