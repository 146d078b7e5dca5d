"""The message that a job's commit would have, from its record."""

from ..core import commit_message, titles
from ..core.commit_message import MOST_PARTS
from ..core.lineage import contains
from .reader import NOT_RETRACTED, Reader


def message_at(reader: Reader, job: int, at: int) -> str:
    if proposed := proposal_at(reader, job, at):
        return proposed
    plan = reader.plan(job)
    title = plan.name or titles.whole_title(reader.goal(job, at), from_file=plan.has_source)
    writers = {stage.name for stage in plan.workflow.stages if stage.writes}
    summaries = _summaries(reader, job, at, writers)
    if plan.workflow.splits:
        from . import parts  # which brings in all of a job's state, and Review would wait for that

        summaries = ["\n".join(f"- {part.title}" for part in parts.plan_at(reader, job, at))]
    return commit_message.compose(title, summaries, _decisions(reader, job, at))


def proposal_at(reader: Reader, job: int, at: int) -> str:
    """An agent's latest, which is the output of the step that reported it. Empty if there is none."""
    step = reader.state(job, at).message_step
    return reader.texts(job, step)[1] if step else ""


def _summaries(reader: Reader, job: int, at: int, stages: set[str]) -> list[str]:
    """Of the first few rounds of these stages that passed, and that no rewind has undone.

    A round with no report ends on whatever its program printed last, which is no summary.
    """
    live = reader.lineage(job, at)
    sql = """SELECT stage, last_step FROM attempts a WHERE job = ? AND outcome = 'passed' AND EXISTS (
        SELECT 1 FROM steps s WHERE s.job = a.job AND s.step BETWEEN a.first_step AND a.last_step
        AND kind = 'note' AND status = 'ok' AND subkind = 'report pass') ORDER BY last_step"""
    ends = [
        step for stage, step in reader.db.execute(sql, (job,)) if stage in stages and contains(live, step)
    ]
    return [reader.texts(job, step)[0] for step in ends[:MOST_PARTS]]


def _decisions(reader: Reader, job: int, at: int) -> list[str]:
    """The last few that agents noted at work. Those that a follow-up inherits are about another commit."""
    sql = f"""SELECT text FROM notes WHERE job = ? AND step BETWEEN ? AND ? AND kind = 'decision' AND NOT person
        AND step > (SELECT min(first_step) FROM attempts WHERE job = ?) AND {NOT_RETRACTED}
        ORDER BY step DESC LIMIT ?"""
    found: list[str] = []
    for span in reader.lineage(job, at):
        found += [text for (text,) in reader.db.execute(sql, (job, *span, job, at, MOST_PARTS - len(found)))]
    return found[::-1]
