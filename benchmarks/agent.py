"""The scripted ACP agent with a stopwatch. It times what any agent feels: the wait for leave to make a call."""

import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

from outlast.adapters import scripted


class Timing(scripted.ScriptedAgent):
    def __init__(self, script, log):
        super().__init__(script, log)
        self.steps = {"calls": self.calls} | self.steps

    def answer(self, method, params):
        """Like a real agent, it keeps its MCP server running."""
        if method == "session/new":
            (server,) = params["mcpServers"]
            command = [server["command"], *server["args"]]
            self.server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
        return super().answer(method, params)

    def calls(self, step):
        """Each call edits `files`; or, if `early`, finds them just edited, so that its barrier has to save them.

        Of each ten calls, `reads` only read.
        """
        while "gate" in step and not Path(step["into"], step["gate"]).exists():
            time.sleep(0.2)
        every = step.get("every", 0)
        waits, start = [], time.monotonic() + random.random() * every  # agents are not in step

        def edit():
            for name in step["files"]:
                with open(name, "a") as file:
                    file.write(f"# {time.time_ns()}\n")

        def act(_):
            waits.append((time.perf_counter() - asked) * 1000)
            if not step.get("early") and not reads:
                edit()
            return True, step["output"]

        for number in range(step["calls"]):
            time.sleep(max(0, start + number * every - time.monotonic()))
            if step.get("early"):
                time.sleep(step["early"])  # for the checkpoint at the last call's end
                edit()
            reads = is_read(number, step.get("reads", 0))
            asked = time.perf_counter()
            command = f"edit {number} {time.time():.4f}"
            if reads:
                self.call("read", f"read {number}", {"path": step["files"][0], "line": number}, act)
            else:
                self.call("execute", command, {"command": command}, act)
        Path(step["into"], f"waits-{os.environ['OUTLAST_JOB']}.json").write_text(json.dumps(waits))


def is_read(number, of_ten):
    """The other calls are spread out among them."""
    return number * of_ten % 10 < of_ten


def install(user, name, *steps):
    """Like `User.scripted`, with one more kind of step."""
    script = user.folder / f"{name}.json"
    script.write_text(json.dumps(steps))
    user.agent(name, adapter="acp", command=[sys.executable, "-P", __file__, str(script)])


def waits(user, job):
    """Milliseconds, for each call of the job's last `calls` step."""
    return json.loads((user.folder / f"waits-{job}.json").read_text())


if __name__ == "__main__":
    scripted.ScriptedAgent = Timing
    scripted.main(sys.argv[1])
