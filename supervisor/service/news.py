"""Tells the owner, once, of what concerns more than one job: the budget, or a queue that cannot be polled."""

import logging
import time
from collections.abc import Mapping
from contextlib import suppress

from ..core.notifications import Notification
from ..protocol.text import literal
from ..protocol.types import Refusal
from ..settings import config
from ..store import told
from . import notify
from .shared import Shared

log = logging.getLogger(__name__)


def tell_once(shared: Shared, news: str, notification: Notification, env: Mapping[str, str]) -> None:
    """`news` names it. Call this whenever it is found to be true."""
    task = shared.tasks.create_task(_tell(shared, news, notification, env))
    shared.notifying.add(task)
    task.add_done_callback(shared.notifying.discard)


async def _tell(shared: Shared, news: str, notification: Notification, env: Mapping[str, str]) -> None:
    async with shared.telling:
        now = time.time()
        known = await shared.read(lambda reader: told.has(reader, news, now))
        for statement in told.note(news, now):
            shared.journal.execute(statement)
        await shared.journal.flush()
    if known:
        return
    log.warning("%s: %s", literal(notification.title), literal(notification.cause or ""))
    command = None
    for repo in (None, notification.repo):  # the news may be that one of these files is broken
        with suppress(Refusal):
            command = config.load(shared.home, repo).notify
    if error := await notify.send(command, notification, env):
        log.warning("notify failed: %s", error)
