"""Catches one state folder's processes at a named point, and sends them kill -9."""

import os
import signal
from contextlib import suppress

import psutil

from ..support.user import gone, until

REPEATS = int(os.environ.get("OUTLAST_REPEATS", "0"))  # set by `make crashes`
AGENTS = {"outlast.adapters.scripted", "plain_agent.sh"}


def sweep(usual, more):
    """The cases of a kill test. `make crashes` adds those that kill at the same points in another way."""
    return [*usual, *more] * REPEATS or usual


def _marked(top, job_folders):
    return {int(marker.name.split("-")[1]) for marker in top.glob(f"{job_folders}/worker-*")}


def _role(process, workers, remote_workers):
    if process.pid in remote_workers:
        return "remote worker"
    if process.pid in workers:
        return "link" if process.name() == "ssh" else "worker"
    return "agent" if AGENTS & {os.path.basename(word) for word in process.cmdline()} else None


class Killer:
    def __init__(self, user):
        self.user = user
        self.faults = user.folder / "faults"
        self.faults.mkdir()
        user.env["OUTLAST_FAULTS"] = str(self.faults)

    def arm(self, point):
        (self.faults / point).touch()

    def frozen(self):
        pids = [int(path.suffix[1:]) for path in self.faults.iterdir() if path.suffix[1:].isdigit()]
        return [pid for pid in pids if psutil.Process(pid).status() == psutil.STATUS_STOPPED]

    def victims(self, victim):
        """Found from this process downwards, by this person's folders, so they are all ours."""
        folder, supervisor = self.user.folder, self.user.lock_holder()
        tops = [("supervisor", supervisor)] if supervisor else []
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                words = child.cmdline()
                if f"{folder}/" in " ".join(words) and ("export" in words or child.name() == "sshd"):
                    tops.append(("client" if "export" in words else None, child))
        found = list(tops)
        workers, remote = (
            _marked(self.user.home.state, "jobs/*"),
            _marked(folder, "box*/state/remote/*/jobs/*"),
        )
        for _, top in tops:
            with suppress(psutil.Error):
                for process in top.children(recursive=True):
                    with suppress(psutil.Error):
                        found.append((_role(process, workers, remote), process))
        return [process for role, process in found if role and victim in (role, "all")]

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
