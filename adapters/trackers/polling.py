"""What a process that asks GitHub again and again remembers between its requests."""

import threading
import time
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .contract import TrackerError

LARGEST_CACHE = 16_000_000  # characters of answers
FIRST_WAIT, LONGEST_WAIT = 60, 3600  # seconds, at a limit that does not say when it ends


@dataclass(frozen=True)
class HttpResponse:
    status: int
    headers: Mapping[str, str]
    data: Any  # None, unless it was JSON
    size: int


class ApiMemory:
    """Answers by their ETag, and each host's rate limit. Hold `turn` for the whole of a request."""

    def __init__(self) -> None:
        self.turn = threading.Lock()  # requests at the same time count towards the secondary limit
        self.limited_until: dict[str, float] = {}  # by host
        self.poll_interval = 0.0  # the longest that GitHub has asked for, until the poller clears it
        self._answers = OrderedDict[tuple[str, str], HttpResponse]()
        self._size = 0
        self._refusals: dict[str, int] = {}  # in a row, by host

    def recall(self, host: str, path: str) -> HttpResponse | None:
        return self._answers.get((host, path))

    def keep(self, host: str, path: str, response: HttpResponse) -> None:
        self.forget(host, path)
        if "etag" in response.headers:
            self._answers[host, path] = response
            self._size += response.size
        while self._size > LARGEST_CACHE:
            self.forget(*next(iter(self._answers)))

    def forget(self, host: str, path: str) -> None:
        if forgotten := self._answers.pop((host, path), None):
            self._size -= forgotten.size

    def require_unlimited(self, host: str) -> None:
        if (until := self.limited_until.get(host, 0)) > time.time():
            after = time.strftime("%H:%M:%S %Z", time.localtime(until))
            raise TrackerError(f"{host}'s rate limit is reached: try again after {after}")

    def note_limits(self, host: str, headers: Mapping[str, str], *, refused: bool) -> None:
        """`refused` says that the answer was a rate limit's error. The last request within a limit is none."""
        now, ends = time.time(), list[float]()
        if seconds := _number(headers, "retry-after"):
            ends.append(now + seconds)
        if headers.get("x-ratelimit-remaining") == "0":
            ends.append(_number(headers, "x-ratelimit-reset"))
        earlier = self._refusals.get(host, 0)
        if refused and max(ends, default=0) <= now:
            ends.append(now + min(FIRST_WAIT * 2**earlier, LONGEST_WAIT))
        self._refusals[host] = earlier + 1 if refused else 0
        if ends:
            self.limited_until[host] = max(ends)
        self.poll_interval = max(self.poll_interval, _number(headers, "x-poll-interval"))


def _number(headers: Mapping[str, str], name: str) -> int:
    text = headers.get(name, "")
    return int(text) if text.isdecimal() else 0
