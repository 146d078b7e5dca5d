"""The user's uncommitted files that a parent has, which no merge of its commit brings along."""

from ..core.checkpoint import Checkpoint, Entry
from ..core.state import Taken
from . import links
from .change import differences
from .reader import Reader, parse_entry


def to_take(reader: Reader, job: int, files: Checkpoint, work: Taken) -> dict[str, Entry]:
    """`files` are the job's, after that merge. What any job has changed stays, and so does a newer parent's version."""
    began_with = _carried(reader, work.job)
    theirs = reader.checkpoint(work.job, work.step) if began_with and work.step is not None else None
    if not theirs:
        return {}
    settled = {each.path for each in differences(reader.row(job).repo, work.head, files.git.head)}
    newer = (other for other in links.parents_taken(reader, job) if other > work.job)
    settled.update(path for other in newer for path, _ in _carried(reader, other))
    return {
        path: entry
        for path, entry in began_with & theirs.paths.items()
        if path not in settled and not isinstance(entry, str) and (path, entry) not in files.paths.items()
    }


def _carried(reader: Reader, job: int) -> set[tuple[str, Entry]]:
    """What `--dirty` gave the job, or any job before it."""
    sql = """WITH RECURSIVE line (job) AS (
            SELECT ? UNION SELECT other FROM links JOIN line USING (job) WHERE kind = 'after' AND step NOT NULL)
        SELECT path, after FROM line CROSS JOIN changes USING (job) WHERE step = 0 AND made_by = 'checkout'"""
    return {(path, parse_entry(after)) for path, after in reader.db.execute(sql, (job,))}
