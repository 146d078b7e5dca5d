"""The Reader, with the queries that the others build on. Reads work with the supervisor down."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Generator, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path

from ..core.checkpoint import Change, Checkpoint, Entry, File, GitState, Nested, net
from ..core.lineage import Span, contains, lineage
from ..protocol.types import Json, Note, Step, checkpoints_gone, no_such_job, require_step
from ..system import blobs
from . import schema, stored_blobs
from .rows import JOB_COLUMNS, JobRow, JobState, StoredPlan

LATEST = 2**62  # as a step: whatever the latest is
NOT_RETRACTED = "(retracted IS NULL OR retracted > ?)"  # of a note, at a step

# Each path that a job has changed, found by hopping along the index: a long job changes the same few again and again.
_PATHS = """WITH RECURSIVE paths (name) AS (
    SELECT min(path) FROM changes INDEXED BY changes_by_path WHERE job = :job
    UNION ALL SELECT (SELECT min(path) FROM changes INDEXED BY changes_by_path WHERE job = :job AND path > name)
    FROM paths WHERE name IS NOT NULL)"""
_ITS_CHANGES = "FROM changes INDEXED BY changes_by_path WHERE job = :job AND path = name AND step <= :at"
_AFTER = f"(SELECT after {_ITS_CHANGES} ORDER BY step DESC LIMIT 1)"


class Outdated(Exception):
    """The database needs a migration, which only the supervisor may make."""


@contextmanager
def reading(path: Path) -> Generator["Reader"]:
    """One consistent view of the database."""
    with closing(_connect(path)) as db:
        db.row_factory = sqlite3.Row
        db.execute("PRAGMA query_only = ON")
        db.execute("BEGIN")
        db.execute("SELECT 1 FROM jobs LIMIT 1").fetchall()  # only the first read fixes the view
        yield Reader(db)


def _connect(path: Path) -> sqlite3.Connection:
    if path.exists():
        db = sqlite3.connect(path, isolation_level=None, timeout=30)
        found = schema.format_of(db, path)
        if found == schema.FORMAT:
            return db
        db.close()
        if found:
            raise Outdated
    empty = sqlite3.connect(":memory:", isolation_level=None)
    empty.executescript("".join(script.read_text() for script in schema.MIGRATIONS))
    return empty


class Reader:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.supervised = True  # if not, what is stored as moving or running is in truth interrupted
        self.derived_blobs: dict[str, bytes] = {}  # packed: worked out for one diff, and in no checkpoint

    def row(self, job: int) -> JobRow:
        found = self.db.execute(
            f"SELECT {JOB_COLUMNS} FROM jobs WHERE job = ?", (min(job, LATEST),)
        ).fetchone()
        if found is None:
            raise no_such_job(job)
        return JobRow._make(found)

    def require(self, job: int) -> None:
        """Refuse a job that is not there."""
        self.row(job)

    def require_checkpoints(self, job: int) -> None:
        """Refuse a job whose files can no longer be read."""
        state = self.row(job).state
        if state.checkpoints_freed:
            raise checkpoints_gone(job, state.landed)

    def has(self, job: int) -> bool:
        return bool(self.db.execute("SELECT 1 FROM jobs WHERE job = ?", (job,)).fetchone())

    def latest(self, job: int) -> int:
        return self.row(job).step

    def resolve(self, job: int, step: int | None) -> int:
        """A step that exists. None is the latest."""
        latest = self.latest(job)
        return latest if step is None else require_step(job, step, latest)

    def plan(self, job: int) -> StoredPlan:
        sql = """SELECT iif(workflow IS NULL, body, json_set(body, '$.plan.workflow', json(workflow)))
            FROM events LEFT JOIN amended_workflows USING (job) WHERE job = ? AND seq = 1"""
        return StoredPlan.parse(self.db.execute(sql, (job,)).fetchone()[0])

    def goal(self, job: int, at: int) -> str:
        """The task's whole text, as amended."""
        step = self.state(job, at).amended_step
        return self.texts(job, step)[0] if step else self.plan(job).goal

    def state(self, job: int, at: int) -> JobState:
        """A job's status, agent, stage and cost, as they were at a step."""
        return JobState.parse(self.standing(job, at))

    def standing(self, job: int, at: int) -> str:
        """The JSON behind `state`, which also has the facts that few queries need."""
        sql = "SELECT standing FROM standings WHERE job = ? AND step <= ? ORDER BY step DESC LIMIT 1"
        return self.db.execute(sql, (job, at)).fetchone()[0]

    def lineage(self, job: int, at: int = LATEST) -> list[Span]:
        sql = "SELECT step, parent FROM steps INDEXED BY rewinds WHERE job = ? AND parent IS NOT NULL"
        return lineage(map(tuple, self.db.execute(sql, (job,))), at)

    def steps(self, job: int, first: int = 0, last: int = LATEST) -> list[Step]:
        return self.find(job, [(first, last)])

    def step(self, job: int, step: int) -> Step:
        return self.steps(job, step, step)[0]

    def find(
        self, job: int, spans: list[Span], where: str = "1", values: Sequence[object] = (), most: int = LATEST
    ) -> list[Step]:
        """The newest steps in the spans that meet an SQL condition, oldest first. It is for this package alone."""
        sql = f"""SELECT step, kind, title, status, agent, at, seconds, tool, under, parent, shared, subkind
            FROM steps WHERE job = ? AND step BETWEEN ? AND ? AND ({where}) ORDER BY step DESC LIMIT ?"""
        rows: list[sqlite3.Row] = []
        for first, last in spans:
            rows += self.db.execute(sql, (job, first, last, *values, most - len(rows)))
        live, files = self.lineage(job), self._files(job, [row["step"] for row in rows])
        return [_step(dict(row), live, files[row["step"]]) for row in reversed(rows)]

    def _files(self, job: int, steps: list[int]) -> defaultdict[int, list[str]]:
        # Step 0 holds where the checkout differs from its commit (filters, line ends), which is nobody's edit.
        sql = """SELECT step, path, before, after FROM changes
            WHERE job = ? AND step IN (SELECT value FROM json_each(?) WHERE value > 0) ORDER BY step, path"""
        files = defaultdict[int, list[str]](list)
        for step, path, before, after in self.db.execute(sql, (job, json.dumps(steps))):
            change = Change(path, parse_entry(before), parse_entry(after))
            if change.visible and change.before != change.after:
                files[step].append(path)
        return files

    def texts(self, job: int, step: int) -> tuple[str, str]:
        """A step's whole text (for a call, its input) and its whole output."""
        sql = "SELECT text, text_blob, output, output_blob FROM steps WHERE job = ? AND step = ?"
        text, text_blob, output, output_blob = self.db.execute(sql, (job, step)).fetchone()
        return self.whole(text, text_blob), self.whole(output, output_blob)

    def whole(self, start: str, blob: str | None) -> str:
        """A stored text: its blob if it has one, or else `start`."""
        data = self.blob(blob) if blob else None
        return blobs.unpack(data).decode() if data else start

    def blob(self, blob: str) -> bytes | None:
        """A blob, still packed. None is usual for a file of the base commit, which git has."""
        return self.derived_blobs.get(blob) or stored_blobs.read(self.db, blob)

    def notes(self, job: int, at: int) -> list[Note]:
        """The record at a step. A rewind takes back what agents noted, and keeps what people said."""
        live = self.lineage(job, at)
        sql = f"""SELECT step, kind, text, author, person FROM notes
            WHERE job = ? AND step <= ? AND {NOT_RETRACTED} ORDER BY step"""
        return [
            Note(step, kind, text, author, undone=not contains(live, step))
            for step, kind, text, author, person in self.db.execute(sql, (job, at, at))
            if person or contains(live, step)
        ]

    def steps_by_people(self, job: int) -> set[int]:
        """The steps that are a person's notes."""
        return {
            step for (step,) in self.db.execute("SELECT step FROM notes WHERE job = ? AND person", (job,))
        }

    def changes(self, job: int, start: int, end: int, *, own: bool = False) -> list[Change]:
        """How the covered files at step `end` differ from those at step `start`, which may be the later."""
        sql = "SELECT path, before, after FROM changes WHERE job = ? AND step > ? AND step <= ?"
        sql += " AND made_by = 'job'" if own else ""
        rows = self.db.execute(f"{sql} ORDER BY step", (job, min(start, end), max(start, end)))
        found = net(Change(path, parse_entry(before), parse_entry(after)) for path, before, after in rows)
        return [c if start <= end else Change(c.path, c.after, c.before) for c in found if c.visible]

    def changes_by_agents(self, job: int, after: int) -> list[Change]:
        """What agents have changed since a step, or since a person, a command or a merge last changed the path.

        A rewind only moves an agent's changes back or forth, but a drop is a person's change.
        """
        sql = """SELECT path, before, after,
            (agent IS NULL AND kind != 'control') OR subkind IS 'drop' OR made_by != 'job'
            FROM changes JOIN steps USING (job, step) WHERE job = ? AND step > ? ORDER BY step"""
        found: dict[str, Change] = {}
        for path, old, new, by_others in self.db.execute(sql, (job, after)):
            if by_others:
                first = parse_entry(new)
            elif path in found:
                first = found[path].before
            else:
                first = parse_entry(old)
            found[path] = Change(path, first, parse_entry(new))
        differing = {change.path for change in self.changes(job, after, LATEST)}
        return [change for change in net(found.values()) if change.path in differing]

    def first_and_last(self, job: int, at: int) -> list[Change]:
        """Each path that has ever changed up to a step: as the plan's base has it, and as it is then."""
        sql = (
            f"{_PATHS} SELECT name, (SELECT before {_ITS_CHANGES} ORDER BY step LIMIT 1), {_AFTER} FROM paths"
        )
        rows = self.db.execute(sql, {"job": job, "at": at})
        return [
            Change(path, parse_entry(before), parse_entry(after)) for path, before, after in rows if after
        ]

    def pins(self, job: int) -> set[str]:
        """The git objects that any of the job's checkpoints needs."""
        rows = self.db.execute("SELECT pins FROM heads WHERE job = ?", (job,))
        return {pin for (pins,) in rows for pin in json.loads(pins)}

    def bases(self, job: int) -> set[str]:
        """Every commit that the job's change has been against."""
        rows = self.db.execute(
            "SELECT DISTINCT own_base FROM heads WHERE job = ? AND own_base NOT NULL", (job,)
        )
        return {self.row(job).base, *(base for (base,) in rows)}

    def git_state(self, job: int, at: int) -> GitState | None:
        sql = "SELECT * FROM heads WHERE job = ? AND step <= ? ORDER BY step DESC LIMIT 1"
        row = self.db.execute(sql, (job, at)).fetchone()
        if row is None:
            return None
        pins, nested = (
            tuple(json.loads(row["pins"])),
            tuple(Nested(*each) for each in json.loads(row["nested"])),
        )
        return GitState(row["head"], row["blob"], pins, row["own_base"], row["start"], nested)

    def is_committed(self, job: int) -> bool:
        """Whether none of the job's own changes has come after its HEAD last moved."""
        moved = self.db.execute("SELECT max(step) FROM heads WHERE job = ?", (job,)).fetchone()[0]
        return moved is None or not self.changes(job, moved, LATEST, own=True)

    def checkpoint(self, job: int, at: int = LATEST) -> Checkpoint | None:
        """The files at a step, or None before the first scan. A rewind is stored as changes, so this is a fold."""
        git = self.git_state(job, at)
        rows = self.db.execute(f"{_PATHS} SELECT name, {_AFTER} FROM paths", {"job": job, "at": at})
        return Checkpoint(git, {path: parse_entry(after) for path, after in rows if after}) if git else None


def _step(row: Json, live: list[Span], files: list[str]) -> Step:
    shared = bool(row.pop("shared"))
    return Step(**row, shared=shared, undone=not contains(live, row["step"]), files=files)


@lru_cache(1024)  # the screen reads the same steps again at each new one
def parse_entry(stored: str) -> Entry:
    value = json.loads(stored)
    return File(*value) if stored.startswith("[") else value
