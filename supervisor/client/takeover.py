"""A person takes the agent's place in a job's worktree. This runs in the client, which has the terminal."""

import os
import shutil
import signal
import subprocess
from dataclasses import dataclass, replace

from ..protocol.commands import Pause, RecordEdits
from ..protocol.text import count
from ..protocol.types import LOCAL, MOVING, Refusal
from ..protocol.views import JobView
from ..store import jobs
from ..system import git_config, job_git
from ..system.git import LOCATION_VARIABLES
from .client import Client, Sent


@dataclass(frozen=True)
class TerminalProgram:
    """A program for the person to use in the worktree."""

    job: int
    name: str
    command: list[str]
    worktree: str
    env: dict[str, str]


def begin(client: Client, job: int, *, shell: bool) -> TerminalProgram:
    """The program to take over in. The job is paused, but only once it is clear that there is one."""
    view = _job(client, job)
    _program(client, view, shell)
    if view.status in MOVING or view.working:
        client.send(Pause(job=job))
    program = _program(client, _job(client, job), shell)  # a fallback may have come in between
    return _pointed_at_worktree(client, program)


def editor(client: Client, job: int) -> TerminalProgram:
    """The person's editor, on the worktree. The job goes on meanwhile."""
    view = _job(client, job)
    worktree = worktree_of(view)
    if behind := why_worktree_is_behind(view):
        raise Refusal(behind)
    program = client.env.get("VISUAL") or client.env.get("EDITOR")
    if not program:
        raise Refusal(f"No editor is set. Set VISUAL or EDITOR, or open {worktree} yourself.")
    # As git does: the editor is shell text, and the path is not.
    command = ["/bin/sh", "-c", f'{program} "$1"', "editor", worktree]
    return TerminalProgram(job, program, command, worktree, _environment(client, worktree))


def run_in_terminal(program: TerminalProgram, stdout: int | None = None) -> int:
    """Run a program, and return its exit code. Ctrl-C and Ctrl-\\ are the program's to hear, not ours."""
    numbers = (signal.SIGINT, signal.SIGQUIT)
    # A handler, because SIG_IGN would be inherited.
    handlers = [signal.signal(number, lambda _number, _frame: None) for number in numbers]
    try:
        return subprocess.call(program.command, cwd=program.worktree, env=program.env, stdout=stdout)
    finally:
        for number, handler in zip(numbers, handlers, strict=True):
            signal.signal(number, handler)


def end(client: Client, job: int) -> Sent:
    """Records the person's edits as one step, and says what comes next."""
    with client.read() as reader:
        before = reader.latest(job)
    sent = client.send(RecordEdits(job=job))
    with client.read() as reader:
        view = jobs.summary(reader, job)
        changes = reader.changes(job, before, view.step)
    if view.status in MOVING:
        return sent
    edits = f"Your edits to {count(len(changes), 'file')} are step {view.step}."
    return sent.with_notice(edits if changes else "You changed no file.")


def _job(client: Client, job: int) -> JobView:
    with client.read() as reader:
        return jobs.summary(reader, job)


def worktree_of(job: JobView) -> str:
    if not os.path.isdir(job.worktree):
        raise Refusal(f"Job {job.id} has no worktree now. `outlast diff {job.id}` still shows its work.")
    return job.worktree


def why_worktree_is_behind(job: JobView) -> str | None:
    """None unless the job is at work on another machine."""
    if job.worker == LOCAL or not (job.status in MOVING or job.working):
        return None
    fix = f"`outlast pause {job.id}` brings the files back."
    return f"Job {job.id} works on {job.worker}, so its worktree here is behind. {fix}"


def _environment(client: Client, worktree: str) -> dict[str, str]:
    inherited = {name: value for name, value in client.env.items() if name not in LOCATION_VARIABLES}
    if folder := job_git.job_folder_of(worktree):  # a person needs no approval to push
        inherited |= git_config.including(job_git.settings_file(folder, "approved"))
    return inherited | {"PWD": worktree}


def _program(client: Client, job: JobView, shell: bool) -> TerminalProgram:
    worktree = worktree_of(job)
    command, own = ([client.env.get("SHELL") or "/bin/sh"], {}) if shell else _interface(client, job)
    with client.read() as reader:
        port = reader.plan(job.id).port
    env = _environment(client, worktree) | {"OUTLAST_PORT": str(port)} | own
    if not shutil.which(command[0], path=env.get("PATH")):
        fix = "Set SHELL" if shell else f"Mend agents.{job.agent}.interactive, or take a shell (--shell)"
        raise Refusal(f"`{command[0]}` was not found. {fix}.")
    return TerminalProgram(job.id, command[0], command, worktree, env)


def _pointed_at_worktree(client: Client, program: TerminalProgram) -> TerminalProgram:
    """So that tests import the job's code. There is no sandbox here, so the person's own programs come first."""
    from ..worker.environment import Repointer

    with client.read() as reader:
        place = reader.plan(program.job).place
    return replace(program, env=Repointer(place).apply(program.env, users_programs=True))


def _interface(client: Client, job: JobView) -> tuple[list[str], dict[str, str]]:
    """The agent's own command line, and its variables."""
    from ..settings import config

    settings = config.load(client.home, job.repo)
    profile = settings.agents[settings.agent_named(job.agent)]
    fix = f"`outlast takeover {job.id} --shell` gives a shell in the worktree."
    if job.worker != LOCAL:
        raise Refusal(f"Job {job.id}'s conversation is on {job.worker}. {fix}")
    if not profile.interactive:
        raise Refusal(f"The agent {job.agent} has no `interactive` command line. {fix}")
    conversation = job.conversation
    if not conversation and any("{conversation}" in word for word in profile.interactive):
        raise Refusal(f"Job {job.id} has no conversation with {job.agent} to open. {fix}")
    program, *words = [word.replace("{conversation}", conversation or "") for word in profile.interactive]
    same = os.path.basename(profile.command[0]) == program  # then the copy that the job uses, not the PATH's
    return [profile.command[0] if same else program, *words], profile.env
