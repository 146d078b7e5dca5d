"""python -m benchmarks [GROUP...]: prints the table in docs/performance.md, or a part of it."""

import os
import platform
import sqlite3
import sys
from importlib import import_module
from pathlib import Path

from tests.support import sealed

from .rig import Rig

GROUPS = (
    "checkpoint",
    "step",
    "history",
    "starts",
    "reading",
    "screen",
    "review",
    "load",
    "waiting",
    "pool",
    "growth",
)


def rows(group, rig):
    """`starts.swap` names one part of a group."""
    module, _, part = group.partition(".")
    return getattr(import_module(f".{module}", __package__), part or "run")(rig)


def main(groups):
    if unknown := {group.partition(".")[0] for group in groups} - set(GROUPS):
        sys.exit(f"There is no group {min(unknown)}. Choose from: {' '.join(GROUPS)}")
    sealed.leave_network()
    rig = Rig(Path(__file__).resolve().with_name(".cache"))
    versions = f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    print(f"{platform.system()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.2f}, {versions}\n")
    print("| What | Outlast | Baseline | Ratio | Target, at most |\n|---|---|---|---|---|")
    for group in groups or GROUPS:
        for row in rows(group, rig):
            print(row, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
