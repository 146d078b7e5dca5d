"""The queries that the screen repeats all day. Each costs what has changed, or what is in view."""

from itertools import pairwise

from ..protocol.types import CUT_TITLE
from ..protocol.views import Board, JobView
from . import jobs, queues, spending
from .job_facts import JobFacts, activity, last_news
from .reader import Reader

_VERSIONS = (
    "SELECT job, step, updated_at, standing, json_extract(standing, '$.working') FROM jobs ORDER BY job"
)


def board(reader: Reader, last: Board, since: float) -> Board:
    """Jobs that have not changed are taken from the `last` one. None has its `result`."""
    facts = JobFacts(reader)
    versions: dict[int, object] = {}
    for job, step, updated_at, standing, working in reader.db.execute(_VERSIONS):
        # These change with no step of the job's own.
        others = facts.sizes.get(job), facts.relations.get(job), working and activity(reader, job)
        versions[job] = (reader.supervised, step, updated_at, hash(standing), *others)
    listed, news = dict[int, JobView](), dict[int, int]()
    for job, version in versions.items():
        if version == last.versions.get(job):
            listed[job], news[job] = last.jobs[job], last.news[job]
        else:
            listed[job] = jobs.summary(reader, job, facts, results=False)
            news[job] = last_news(reader, job)
    spent, limit = spending.since(reader, since), spending.limit(reader)
    return Board(
        listed, facts.pending, reader.supervised, spent, versions, limit, queues.listing(reader), news
    )


def version(reader: Reader, job: int) -> int | None:
    """Differs whenever anything of the job does. None if it has been removed."""
    return reader.db.execute("SELECT max(seq) FROM events WHERE job = ?", (job,)).fetchone()[0]


def attempt_starts(reader: Reader, job: int, first: int, last: int) -> set[int]:
    sql = "SELECT first_step FROM attempts WHERE job = ? AND first_step BETWEEN ? AND ?"
    return {step for (step,) in reader.db.execute(sql, (job, first, last))}


def matching_steps(reader: Reader, job: int, first: int, words: list[str], *, changed: bool) -> list[int]:
    """The steps from `first` on that hold all the words, in their text or their files' names."""

    def holds(title: str, paths: str | None, *texts: str) -> bool:
        whole = f"{title}\n{paths or ''}\n{reader.whole(*texts[:2])}\n{reader.whole(*texts[2:])}".casefold()
        return all(word in whole for word in words)

    reader.db.create_function("holds", 6, holds)
    own = "FROM changes WHERE changes.job = steps.job AND changes.step = steps.step"
    wanted = ["job = :job AND step >= :first"]
    if changed:
        wanted.append(
            "step IN (SELECT step FROM changes WHERE job = :job AND step >= max(:first, 1) AND before != after)"
        )
    if words:
        wanted.append(
            f"holds(title, (SELECT group_concat(path) {own}), text, text_blob, output, output_blob)"
        )
    sql = f"SELECT step FROM steps WHERE {' AND '.join(wanted)} ORDER BY step"
    return [step for (step,) in reader.db.execute(sql, {"job": job, "first": first})]


def first_open(reader: Reader, job: int) -> int:
    """No step before this one can still gain output or changes."""
    sql = """SELECT min(step) FROM steps INDEXED BY steps_by_kind
        WHERE job = ? AND kind IN ('tool', 'check', 'request', 'effect') AND status = 'running'"""
    return reader.db.execute(sql, (job,)).fetchone()[0] or reader.latest(job)


def last_change(reader: Reader, job: int, at: int) -> int | None:
    """The newest step that changed a file and leads to step `at`."""
    sql = (
        "SELECT DISTINCT step FROM changes WHERE job = ? AND step BETWEEN max(?, 1) AND ? ORDER BY step DESC"
    )
    steps = (step for span in reader.lineage(job, at) for (step,) in reader.db.execute(sql, (job, *span)))
    return next((step for step in steps if reader.changes(job, step - 1, step)), None)


def failed_command(reader: Reader, job: int, at: int) -> str:
    """The command of a step that failed, or else the last check that failed before it."""
    steps = reader.find(job, [(at, at)], "status = 'failed' AND tool = 'shell'") or reader.find(
        job, reader.lineage(job, at), "kind = 'check' AND status = 'failed' AND tool IS NULL", most=1
    )
    return steps[0].title if steps and len(steps[0].title) < CUT_TITLE else ""


def token_use(reader: Reader, job: int, at: int, parts: int) -> list[int]:
    """The tokens spent in each of some equal parts of the steps up to `at`."""
    ends = sorted({at * part // parts for part in range(parts + 1)})
    states = [reader.state(job, step) for step in ends]
    totals = [state.input_tokens + state.output_tokens for state in states]
    return [max(after - before, 0) for before, after in pairwise(totals)]  # a fork starts again from 0


def author(reader: Reader, job: int, step: int) -> str:
    """Who is behind a step that is no agent's."""
    row = reader.db.execute("SELECT author FROM notes WHERE job = ? AND step = ?", (job, step)).fetchone()
    return row[0] if row else "outlast"
