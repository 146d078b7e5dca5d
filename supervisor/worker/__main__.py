import asyncio
import os
import traceback

from .link import Link
from .worker import Worker


async def main() -> None:
    code = 1
    try:
        await Worker(await Link.on_stdio()).serve()
        code = 0
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(code)  # an orderly exit would wait for a thread that waits for a supervisor that has gone


asyncio.run(main())
