"""An agent that replays a file of lines and exits: python replay.py FILE PATIENCE

At each "wait" line it waits for the adapter's next request, for PATIENCE seconds at most.
"""

import json
import os
import queue
import re
import sys
import threading
from contextlib import suppress

WAIT = b'"wait"'


def is_request(message):
    return ("method" in message and "id" in message) or message.get("type") in ("user", "control_request")


def main(path, patience):
    requests, latest = queue.Queue(), {}

    def listen():
        for message in filter(is_request, map(json.loads, sys.stdin)):
            requests.put(message)

    threading.Thread(target=listen, daemon=True).start()
    with open(path, "rb") as lines:
        for line in lines:
            if line.strip() == WAIT:
                with suppress(queue.Empty):
                    latest |= requests.get(timeout=patience)
            else:
                sys.stdout.buffer.write(
                    re.sub(rb'(?<="command_uuid": ")[^"]*', latest.get("uuid", "").encode(), line)
                )
                sys.stdout.buffer.flush()
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
