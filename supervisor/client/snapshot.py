"""Everything that a client can read, as typed views of one moment.

What only a few commands need is imported where it is used, so that the others start fast.
"""

from collections.abc import Sequence
from dataclasses import replace

from ..core.checkpoint import Change
from ..protocol.types import Lesson, Note, Step
from ..protocol.views import (
    Board,
    DiffView,
    EffectView,
    FileChange,
    JobDetail,
    JobView,
    ProcessView,
    RequestDetail,
    RequestView,
    StepDetail,
    TodoItem,
)
from ..store import board, jobs, requests
from ..store.reader import LATEST, Reader

# A diff takes several runs of git, and the screen's next step usually shows the same one.
_last_diff: dict[object, str] = {}


class Snapshot:
    """One consistent view of the store, from `Client.snapshot`. An unknown job, step or request is a Refusal."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader  # for the other modules of this package, and never for ui/

    @property
    def supervised(self) -> bool:
        """Whether the supervisor is running."""
        return self.reader.supervised

    # Jobs

    def jobs(self, *, results: bool = True) -> list[JobView]:
        """Every job. It is quicker without the results, which are then None."""
        return jobs.listing(self.reader, results=results)

    def job(self, job: int) -> JobView:
        return jobs.summary(self.reader, job)

    def job_detail(self, job: int, at: int | None = None) -> JobDetail:
        return jobs.show(self.reader, job, at)

    def board(self, last: Board, *, spent_since: float) -> Board:
        """Every job and waiting request. Only the jobs that have changed since the `last` board are read."""
        return board.board(self.reader, last, spent_since)

    def job_version(self, job: int) -> int | None:
        """A number that differs whenever anything of the job does. None if it has been removed."""
        return board.version(self.reader, job)

    def goal(self, job: int, at: int | None = None) -> str:
        return self.reader.goal(job, self.resolve_step(job, at))

    def notes(self, job: int) -> list[Note]:
        return self.reader.notes(job, self.latest_step(job))

    def todo(self, job: int) -> tuple[TodoItem, ...]:
        return jobs.todo(self.reader, job, self.latest_step(job))

    def token_use(self, job: int, parts: int) -> list[int]:
        """The tokens spent in each of some equal parts of the job's steps."""
        return board.token_use(self.reader, job, self.latest_step(job), parts)

    def brief(self, job: int, at: int, loads: Sequence[str] | None = None) -> str:
        """What a fresh agent would be told. If it is not the job's agent, `loads` are the files it reads itself."""
        from ..core.brief import brief
        from ..store import brief_inputs

        inputs = brief_inputs.gather(self.reader, job, self.resolve_step(job, at))
        if loads is not None:
            files = self.reader.plan(job).instructions
            inputs = replace(inputs, instructions={name: files[name] for name in files if name not in loads})
        return brief(inputs)

    def recall(self, job: int, query: str) -> str:
        """What the agent's tool `recall` would answer."""
        from ..store.recall import recall

        self.require_job(job)
        return recall(self.reader, job, query)

    def lessons(self, checkout: str) -> list[Lesson]:
        from ..store import lessons

        return lessons.of_repository(self.reader, checkout)

    def proposed_lessons(self, job: int) -> list[Note]:
        """What later jobs will be told if this one lands."""
        return [note for note in self.notes(job) if note.kind == "lesson"]

    def processes(self, job: int | None = None) -> list[ProcessView]:
        """The running processes of one job or of all, each under its parent."""
        from ..system import usage

        if job is not None:
            self.require_job(job)
        attempts = [attempt for attempt in jobs.processes(self.reader) if job in (None, attempt[0])]
        return usage.with_remote(usage.sample(attempts), lambda number: self.reader.plan(number).place.folder)

    def require_job(self, job: int) -> None:
        self.reader.require(job)

    def require_checkpoints(self, job: int) -> None:
        self.reader.require_checkpoints(job)

    # Steps

    def latest_step(self, job: int) -> int:
        return self.reader.latest(job)

    def resolve_step(self, job: int, step: int | None) -> int:
        """The number of a step that exists. None is the latest."""
        return self.reader.resolve(job, step)

    def steps(self, job: int, first: int = 0, last: int = LATEST) -> list[Step]:
        return jobs.trace(self.reader, job, first, last)

    def step(self, job: int, step: int) -> Step:
        return self.steps(job, self.resolve_step(job, step), step)[0]

    def step_texts(self, job: int, step: int) -> tuple[str, str]:
        """A step's whole text (for a call, its input) and its whole output."""
        return self.reader.texts(job, step)

    def step_detail(self, job: int, step: int) -> StepDetail:
        found = self.step(job, step)
        text, output = self.step_texts(job, step)
        return StepDetail(**vars(found), text=text, output=output, diff=self.step_diff(job, step).text)

    def matching_steps(self, job: int, words: list[str], *, first: int, changed: bool) -> list[int]:
        """The steps from `first` on that hold all the words and, with `changed`, changed a file."""
        return board.matching_steps(self.reader, job, first, words, changed=changed)

    def attempt_starts(self, job: int, first: int, last: int) -> set[int]:
        return board.attempt_starts(self.reader, job, first, last)

    def first_open_step(self, job: int) -> int:
        """No step before this one can still gain output or changes."""
        return board.first_open(self.reader, job)

    def last_change(self, job: int, at: int) -> int | None:
        """The newest step that changed a file and leads to step `at`."""
        return board.last_change(self.reader, job, at)

    def before_last_rewind(self, job: int) -> int | None:
        """The step to go back to, to undo the last rewind. None if the job has never been rewound."""
        self.require_job(job)
        rewind, _ = self.reader.lineage(job)[0]
        return rewind - 1 if rewind else None

    def author(self, job: int, step: int) -> str:
        """Who is behind a step that is no agent's."""
        return board.author(self.reader, job, step)

    # Files

    def file_changes(self, job: int, start: int, end: int) -> list[FileChange]:
        """How the files at step `end` differ from those at step `start`, which may be the later."""
        return [_file_change(change) for change in self.reader.changes(job, start, end)]

    def work(self, job: int, at: int) -> list[FileChange]:
        """The files that the job itself has changed, up to a step."""
        from ..store.change import change_at

        return [_file_change(change) for change in change_at(self.reader, job, at).files]

    def diff(
        self, job: int, start: int, end: int, *, stat: bool = False, paths: Sequence[str] = ()
    ) -> DiffView:
        changes = self.reader.changes(job, self.resolve_step(job, start), self.resolve_step(job, end))
        return DiffView(job, start, end, self._render(job, changes, stat, paths), len(changes))

    def step_diff(self, job: int, step: int, *, stat: bool = False, paths: Sequence[str] = ()) -> DiffView:
        self.resolve_step(job, step)
        return self.diff(job, max(step - 1, 0), step, stat=stat, paths=paths)

    def whole_diff(self, job: int, *, stat: bool = False, paths: Sequence[str] = ()) -> DiffView:
        """The job's change: what `land` would bring."""
        from ..store.change import change_at
        from ..store.diffs import left_out_lines

        change = change_at(self.reader, job)
        text = "" if paths else left_out_lines(change.left_out)
        text += self._render(job, change.files, stat, paths)
        return DiffView(job, 0, self.latest_step(job), text, len(change.files), change.left_out)

    def _render(self, job: int, changes: Sequence[Change], stat: bool, paths: Sequence[str]) -> str:
        from ..store import diffs

        row = self.reader.row(job)
        key = (row.uid, row.state.checkpoints_freed, tuple(changes), stat, tuple(paths))
        text = _last_diff.get(key)
        if text is None:
            text = diffs.render(self.reader, job, changes, stat=stat, paths=paths)
            _last_diff.clear()
            _last_diff[key] = text
        return text

    # Requests and effects

    def pending_requests(self) -> list[RequestView]:
        return requests.pending(self.reader)

    def request(self, request: int) -> RequestView:
        return requests.one(self.reader, request)

    def request_detail(self, request: int) -> RequestDetail:
        detail = requests.detail(self.reader, request)
        if detail.kind != "gate":
            return detail
        from ..insight import stats

        job = self.job(detail.job)
        return replace(detail, record=stats.record(self.reader, job.task_class, job.agent))

    def effects_kept_by_rewind(self, job: int, to: int) -> list[EffectView]:
        from ..store import effects

        return effects.kept_by_rewind(self.reader, job, to)

    # The store itself

    def problems(self) -> list[str]:
        """Check SQLite, the blobs, the pinned commits and the projections, and say what is wrong."""
        from ..store import verify

        return verify.problems(self.reader)


def _file_change(change: Change) -> FileChange:
    if change.after is None:
        return FileChange(change.path, "deleted")
    return FileChange(change.path, "added" if change.before is None else "changed")
