"""The work that pushes a landing's commit, and opens or updates its pull request. Each change is an effect."""

import asyncio
import shlex
from collections.abc import Callable
from functools import partial

from ...adapters.trackers import GitHub, PullRequestTarget, TrackerError, is_issue
from ..core import events as e
from ..core import steps
from ..core.effects import Effect
from ..core.state import PushedPull, Request
from ..protocol import messages as m
from ..protocol.text import digest
from ..sandbox.job_sandbox import APPROVED
from ..system import branches
from ..system.git import GitError, git
from ..workspace.pushes import approved_push_env
from ..workspace.workspace import Workspace
from .attempt import Attempt, passed
from .effects import EffectMethods, Runnable, perform

UNSURE = 255  # as an exit code: GitHub may have acted before it failed


class PublishError(Exception):
    pass


class PublishWork:
    def __init__(self, attempt: Attempt, order: m.RunPublish) -> None:
        self._attempt = attempt
        self._context = attempt.context
        self._order = order
        self._target = PullRequestTarget(**order.target)
        self._repo = attempt.context.paths.repo
        self._env = attempt.env | approved_push_env(attempt.context.paths)  # or git names a blocked address
        self._github = GitHub(self._repo, self._env)
        self._github_error = ""  # the latest

    async def run(self) -> m.AttemptOver:
        try:
            return passed(await self._publish())
        except (PublishError, TrackerError, GitError) as error:
            return self._attempt.failed("setup", str(error))

    def timed_out(self) -> m.AttemptOver:
        text = f"The push was still running after {self._order.limits.tool:g} s (limits.tool)"
        return self._attempt.failed("setup", text)

    async def _publish(self) -> str:
        """Returns the pull request's URL.

        The job takes note only once all is done that the next landing would not see the need for.
        """
        order, target = self._order, self._target
        existing = await asyncio.to_thread(self._github.find, target, order.branch)
        commit = await self._push()
        url = await self._open_pull_request()
        if existing and (commit != order.since or existing.base != order.onto):
            await asyncio.to_thread(self._github.update, url, body=order.body, onto=order.onto)
        if order.since not in (None, commit):
            await self._comment(url, commit[:8], f"Updated to {commit}.\n\n{order.news}")
        pull = PushedPull(url, order.branch, commit, order.work, order.step)
        await self._context.recorder.record(
            steps.control("pull_request", f"{url} has {commit[:8]}"), e.PullRequestUpdated(pull=pull)
        )
        if order.issue and is_issue(order.issue) and order.issue.startswith(f"https://{target.host}/"):
            await self._comment(order.issue, order.branch, f"The pull request for this is {url}")
        return url

    async def _push(self) -> str:
        """Returns the commit that the branch has: an earlier landing's, if that is the same work."""
        order, remote, ref = self._order, self._target.remote, f"refs/heads/{self._order.branch}"
        tip = await asyncio.to_thread(branches.pushed, self._repo, remote, order.branch, self._env)
        if (
            tip
            and tip not in order.ours
            and not await asyncio.to_thread(branches.contains, self._repo, order.work, tip)
        ):
            fix = f"`outlast sync {self._context.job}` merges them"
            raise PublishError(f"{order.branch} on {remote} has commits that the job lacks. {fix}")
        content = await asyncio.to_thread(self._content, order.commit)
        commit = order.commit
        if tip and await asyncio.to_thread(self._content, tip) == content:
            commit = tip
        if commit == order.since:
            return commit
        command = shlex.join(
            ["git", "push", f"--force-with-lease={ref}:{tip or ''}", "--", remote, f"{commit}:{ref}"]
        )

        async def probe() -> tuple[int, str]:
            return (0 if tip == commit else 1), ""

        key = f"push {order.branch} {digest(f'{order.since} {content}')[:8]}"  # each try makes another commit
        push = partial(self._run_as_user, command, commit)
        await self._perform(Effect(key, command, f"git ls-remote {remote} {ref}"), push, probe)
        return commit

    async def _run_as_user(self, command: str, commit: str) -> tuple[int, str]:
        """Run git in the worktree with the user's remotes and hooks, and none of the job's."""
        recorder = self._context.recorder
        env = await recorder.in_workspace(lambda workspace: workspace.begin_push(self._order.branch, commit))
        env |= self._order.logins
        try:
            return await self._attempt.shell(command, self._context.worktree, access=APPROVED, **env)
        finally:
            await recorder.in_workspace(Workspace.end_push)

    def _content(self, commit: str) -> str:
        """A commit's tree, parents and message. Empty if the repository lacks it."""
        show = ("show", "--no-patch", "--no-show-signature", "--format=%T %P %B")
        return git(self._repo, *show, commit, "--", allow=(128,)).decode(errors="replace")

    async def _open_pull_request(self) -> str:
        order, target, github = self._order, self._target, self._github

        def create() -> str:
            return github.open(target, order.branch, order.onto, order.title, order.body).url

        def find() -> str | None:
            pull = github.find(target, order.branch)
            return pull.url if pull else None

        key = f"pull request {target.repo} {order.branch}"
        effect = Effect(key, f"open a pull request onto {order.onto}", "look for it")
        return await self._perform_on_github(effect, create, find)

    async def _comment(self, url: str, mark: str, text: str) -> None:
        """Comment once. If that fails, the pull request stands without it, and the next landing tries again."""
        try:
            await self._perform_on_github(
                Effect(f"comment {url} {mark}", f"comment on {url}", "look for it"),
                lambda: self._github.comment(url, text, mark) or url,
                lambda: url if self._github.await_comment(url, mark) else None,
            )
        except PublishError as error:
            await self._context.recorder.record(steps.notice(f"no comment on {url}: {error}", ok=False))

    async def _perform_on_github(
        self, effect: Effect, create: Callable[[], str], find: Callable[[], str | None]
    ) -> str:
        """Returns the URL of what was created, now or before."""

        async def as_command(call: Callable[[], str | None]) -> tuple[int, str]:
            try:
                url = await asyncio.to_thread(call)
            except TrackerError as error:
                self._github_error = self._attempt.mask(str(error))
                return UNSURE, self._github_error
            return (0, url) if url else (1, "")

        output = await self._perform(effect, partial(as_command, create), partial(as_command, find))
        return output.splitlines()[-1]

    async def _perform(self, effect: Effect, run: Runnable, probe: Runnable) -> str:
        state, output = await perform(self._attempt, effect, methods=EffectMethods(run, probe, self._give_up))
        if state == "failed":
            raise PublishError(f"{effect.key.partition(' ')[0]} failed: {output}")
        if state != "done":
            raise PublishError(output)
        return output

    async def _give_up(self, _: Request) -> None:
        """Fail in place of asking a person to guess: the next landing probes again."""
        raise PublishError(self._github_error)
