"""What every order needs: the job's paths, the connection to the supervisor, the recorder and the program runner."""

import os
from collections.abc import Mapping
from pathlib import Path

from ...adapters.child import cut
from ..protocol import messages as m
from ..protocol.text import unicode
from ..protocol.types import LOCAL
from ..system.secrets import Mask, is_env_file, stored_variables
from ..workspace import neighbours
from ..workspace.folders import ensure_folder
from .connection import SupervisorConnection
from .pack_transfer import PackTransfer
from .process_tree import ProcessTree
from .programs import ProgramRunner
from .recorder import Recorder


class CuttingMask(Mask):
    def __call__(self, text: str) -> str:
        return cut(super().__call__(unicode(text)))


class WorkerContext:
    def __init__(self, supervisor: SupervisorConnection, tree: ProcessTree, job: m.Assign) -> None:
        self.supervisor = supervisor
        self.recorder = Recorder(supervisor)
        self.programs = ProgramRunner(job, tree, self.recorder)
        self.packs = PackTransfer(job.place)
        self.job = job.job
        self.worker_name = job.name
        self.in_pod = job.in_pod
        self.paths = job.place
        self.worktree = Path(job.place.worktree)
        self.folder = Path(job.place.folder)
        self._subfolder = job.subfolder

    @property
    def agent_folder(self) -> Path:
        """Where the agent starts."""
        return self.ensure_folder(self._subfolder)

    @property
    def copied_files(self) -> list[str]:
        """The ignored files that were copied from the checkout."""
        if not self.recorder.is_open:
            return []
        return [os.fsdecode(path) for path in self.recorder.workspace.copies]

    def ensure_folder(self, subfolder: str) -> Path:
        return ensure_folder(self.worktree, subfolder)

    def link_neighbours(self, worktree: Path) -> None:
        """On another machine, nothing of the user's lies beside the repository."""
        if self.worker_name == LOCAL:
            neighbours.link(self.paths.repo, worktree)

    def masker(self, *envs: Mapping[str, str]) -> Mask:
        """A function that hides secrets, the job's and those in `envs`, and cuts a text to the output limit.

        Every text from a program passes through one on its way to the journal.
        """
        repo = Path(self.paths.repo)
        folders = {self.worktree, self.agent_folder, repo / self._subfolder}
        env_files = [path for path in self.copied_files if is_env_file(os.path.basename(path))]
        folders.update((self.worktree / path).parent for path in env_files)
        return CuttingMask(self.programs.env, *envs, *stored_variables(repo, *folders))
