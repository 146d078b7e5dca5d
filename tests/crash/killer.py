"""Catches one state folder's processes at a named point, and sends them kill -9."""

import os
import signal
from contextlib import suppress

import psutil

from ..support.user import gone, until

REPEATS = int(os.environ.get("OUTLAST_REPEATS", "0"))  # set by `make crashes`


def sweep(usual, more):
    """The cases of a kill test. `make crashes` adds those that kill at the same points in another way."""
    return [*usual, *more] * REPEATS or usual


class Killer:
    def __init__(self, user):
        self.state = user.home.state
        self.faults = user.folder / "faults"
        self.faults.mkdir()
        user.env["OUTLAST_FAULTS"] = str(self.faults)

    def arm(self, point):
        (self.faults / point).touch()

    def frozen(self):
        pids = [int(path.suffix[1:]) for path in self.faults.iterdir() if path.suffix[1:].isdigit()]
        return [pid for pid in pids if psutil.Process(pid).status() == psutil.STATUS_STOPPED]

    def victims(self, victim):
        """Found from the supervisor that holds this state folder downwards, so they are all ours."""
        state = str(self.state)
        workers = {int(marker.name.split("-")[1]) for marker in self.state.glob("jobs/*/worker-*")}
        found = {"supervisor": [], "worker": [], "agent": []}
        for supervisor in psutil.Process().children():
            with suppress(psutil.Error):
                if state in supervisor.cmdline() and supervisor.pid not in workers:
                    found["supervisor"].append(supervisor)
                    for process in supervisor.children(recursive=True):
                        with suppress(psutil.Error):
                            words = process.cmdline()
                            found["worker"] += [process] if process.pid in workers else []
                            found["agent"] += [process] if "outlast.adapters.scripted" in words else []
        return [each for name, processes in found.items() for each in processes if victim in (name, "all")]

    def kill(self, victim, point):
        if point:
            with suppress(FileNotFoundError):
                (self.faults / point).unlink()
        frozen = until(self.frozen) if any(self.faults.iterdir()) else []
        victims = self.victims(victim) if frozen or not point else []
        for process in victims:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        until(lambda: all(gone(process.pid) for process in victims))
        for path in list(self.faults.iterdir()):
            path.unlink()
        for pid in frozen:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)
        return bool(victims)
