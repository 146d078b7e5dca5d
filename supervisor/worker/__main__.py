"""Starts a worker on stdin and stdout."""

import asyncio
import gc

gc.disable()  # all that the imports make lives to the end

from .main import work  # noqa: E402

asyncio.run(work())
