"""What grows with what. The ratios should stay near 1 for the repository, and near 10 or below for the rest."""

import re
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import psutil

from tests.support.user import report, shell, until

from . import agent
from .fixtures import BRANCH, SILENT, commit_files, path_of, text
from .rig import Row

LINEAR = 12  # ten times the input, and a margin for noise
ASPECTS = {"time, its own included": "ms", "worker's peak": "MB", "supervisor's peak": "MB"}
PRINT = "print(''.join(f'line {{n:014}}\\n' for n in range({} // 20)))"
TOUCH = "import pathlib; [open(p, 'a').write('#') for p in sorted(pathlib.Path('src').rglob('*.py'))[:{}]]"


def run(rig):
    few = rig.files // 10
    small, large = (_stored(rig, count) for count in (few, rig.files))
    what = f"Database after {rig.samples} calls that edit 3 of {rig.files:,} files"
    yield Row(what, large, "KB", small, f"3 of {few:,}", 1.1)
    cases = {
        "prints {:,} bytes": (PRINT, rig.output, 3),
        "changes {:,} files": (TOUCH, rig.files, rig.files),
    }
    for name, (code, size, files) in cases.items():
        usual, tenfold = (_one_call(rig, code.format(amount), files) for amount in (size // 10, size))
        for (aspect, unit), ours, baseline in zip(ASPECTS.items(), tenfold, usual, strict=True):
            yield Row(f"A call that {name.format(size)}: {aspect}", ours, unit, baseline, "a tenth", LINEAR)


def _stored(rig, count):
    with rig.user() as user:
        commit_files(user, count)
        files = [path_of(number) for number in range(min(3, count))]
        calls = {"calls": rig.samples, "files": files, "output": text(0), "into": str(user.folder)}
        agent.install(user, "timing", calls, report())
        user.ends(user.run("timing", "--base", BRANCH))
        user.client.shut_down()
        with closing(sqlite3.connect(user.home.database)) as db:
            return len(db.serialize()) / 1e3


def _one_call(rig, code, files):
    with rig.user() as user:
        commit_files(user, files)
        script = user.folder / "call.py"
        script.write_text(code)
        user.scripted("a", shell(f"{sys.executable} {script}"), shell("true"), *SILENT)
        job = user.run("a", "--base", BRANCH)
        until(lambda: user.show(job)["todo"])
        call, after = user.steps(job, kind="tool")
        assert (call["status"], bool(call["files"])) == ("ok", "rglob" in code)
        supervisor = psutil.Process(user.client.supervisor().pid)
        (worker,) = user.fork_server().children()
        return (after["at"] - call["at"]) * 1000, _peak(worker), _peak(supervisor)


def _peak(process):
    """Only Linux tells another process's highest use. Elsewhere, this is the present one."""
    if not psutil.LINUX:
        return process.memory_info().rss / 1e6
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024 / 1e6
