"""A worker's job, and its means to work on it."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from ...adapters.child import cut
from ..core.text import Mask, unicode
from ..dotenv import dotenv
from . import messages as m
from .environment import environment
from .link import Link
from .recorder import Recorder
from .tree import Tree


class Site:
    def __init__(self, link: Link, tree: Tree, job: m.Assign) -> None:
        self.link = link
        self.tree = tree
        self.recorder = Recorder(link)
        self.place = job.place
        self.limits = job.limits
        self.worktree = Path(job.place.worktree)
        self.folder = Path(job.place.folder)
        self._job = job

    @cached_property
    def env(self) -> dict[str, str]:
        return environment(self._job.job, self.place, self._job.port)

    @property
    def start(self) -> Path:
        return self.inside(self._job.subfolder)

    def inside(self, subfolder: str) -> Path:
        """The top will do, if the subfolder is not in git or has been deleted."""
        return self.worktree / subfolder if (self.worktree / subfolder).is_dir() else self.worktree

    def cleaner(self, env: dict[str, str]) -> Callable[[str], str]:
        """Every text from a program passes through one of these on its way to the journal."""
        mask = Mask(self.env, env, *dotenv(self.worktree, self.start))
        return lambda text: cut(mask(unicode(text)))
