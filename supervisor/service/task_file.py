"""Notices when the file that a job's goal came from is edited."""

import stat
from pathlib import Path

from ..core import requests
from ..protocol.task_file import read_task
from ..protocol.text import digest
from ..protocol.types import TASK_LIMIT, Refusal, require_size
from ..system.secrets import mask_for_words
from .live_job import LiveJob


class TaskFileWatcher:
    def __init__(self, live: LiveJob) -> None:
        self._live = live
        self._stamp: tuple[int, int, int] | None = None

    def check(self) -> bool:
        """True if it has changed, and so the job has. One that is gone or empty changes nothing."""
        job = self._live.job
        if not job.plan.source or not requests.watches_task_file(job):
            return False
        text = self._read_if_touched(Path(job.plan.source.path))
        if text is None:
            return False
        mask = mask_for_words(self._live.env, job.plan.place.repo)
        events = requests.task_seen(job, mask(text), digest(text))
        self._live.append(events)
        return bool(events)

    def _read_if_touched(self, path: Path) -> str | None:
        try:
            found = path.stat()
            before, self._stamp = self._stamp, (found.st_ino, found.st_size, found.st_ctime_ns)
            if before == self._stamp or not stat.S_ISREG(found.st_mode):
                return None
            return require_size(TASK_LIMIT, "task", read_task(path))
        except (OSError, Refusal):
            return None
