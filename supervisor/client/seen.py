"""How far a person has read each job. It is the screen's own memory, and no part of any job's history."""

import json
import os
from contextlib import suppress

from .client import Client


class Seen:
    def __init__(self, client: Client) -> None:
        self._path = client.state_folder / "seen.json"
        self._steps = self._stored()

    def step(self, job: int) -> int:
        return self._steps.get(job, 0)

    def keep(self, job: int, step: int) -> None:
        """What another screen has read meanwhile is kept too."""
        for other, its_step in (*self._stored().items(), (job, step)):
            self._steps[other] = max(its_step, self.step(other))
        partial = self._path.with_name(f"seen.{os.getpid()}.partial")
        with suppress(OSError):  # then it is remembered only until the screen closes
            partial.write_text(json.dumps(self._steps))
            partial.replace(self._path)

    def _stored(self) -> dict[int, int]:
        with suppress(OSError, ValueError, TypeError, AttributeError):
            return {int(job): int(step) for job, step in json.loads(self._path.read_text()).items()}
        return {}
