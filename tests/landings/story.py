"""One job from `run` to `land`, `revert` and `rm`, as a seed decides. The oracle judges each command."""

import random
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from outlast.supervisor.client import edits, new_job
from outlast.supervisor.protocol.commands import Land, Remove, Revert, Sync, Tell
from outlast.supervisor.protocol.types import MOVING, NeedsConfirmation, Refusal

from ..support.user import report, shell, until
from . import moves
from .oracle import Oracle, require_same
from .plain_git import PlainGit, copy_of

MOST_TRIES = 6
LANDED, NOTHING, ASKED = "landed", "nothing to land", "asked about an ignored file"
CONFLICT, IN_THE_WAY = "a conflict went to the agent", "the user's work was in the way"


class Story:
    def __init__(self, user, seed):
        self.user, self.client = user, user.client
        self.dice = random.Random(seed)
        self.moves = moves.Moves(self.dice)
        self.tally, self.log = Counter(), []
        self.folder = user.folder / f"seed-{seed}"
        self.repo, self.checked = self.folder / "repo", self.folder / "checked"
        shutil.copytree(user.repo, self.repo)
        self.checked.mkdir()
        self.git = PlainGit(self.repo, self.folder / "objects", user.env)
        self.job = self.oracle = None

    def play(self):
        self._user_works(self.dice.randint(1, 4))
        self._run(dirty=self._chance(0.5))
        for _ in range(self.dice.choice([0, 0, 0, 1, 1, 2])):
            self._user_works(self.dice.randint(0, 2))
            self.dice.choice([self._tell, self._sync, self._edit_by_hand, self._agent_merges])()
        landing = self._land_as_a_person_would()
        if landing and self._chance(0.3):
            self._user_works(self.dice.randint(0, 2))
            self._revert(landing)
        if self._chance(0.2):
            self._remove()

    def _chance(self, odds):
        return self.dice.random() < odds

    def _shell(self, command, folder):
        self.log.append(f"user, in the {'checkout' if folder == self.repo else 'worktree'}: {command}")
        subprocess.run(["sh", "-c", command], cwd=folder, env=self.user.env, input=b"", capture_output=True)

    def _user_works(self, times):
        for _ in range(times):
            self._shell(self.moves.user(), self.repo)

    def _script(self, calls):
        """What the agent does when it is next started."""
        self.log += [f"agent: {call}" for call in calls if call != moves.RESOLVE]
        self.user.scripted("agent", *map(shell, calls), report())

    def _send(self, command, *, yes=False):
        try:
            answer = (self.client.forced() if yes else self.client).send(command)
        except Refusal as refusal:
            answer = refusal
        self.log.append(f"outlast {command.verb}{' --yes' * yes}: {answer}")
        return answer

    def _wait(self):
        def stopped():
            with self.client.snapshot() as snapshot:
                job = snapshot.job(self.job)
            return job.status not in MOVING and not job.working and job

        job = until(stopped, "the job to stop")
        assert job.status == "completed", f"the job is {job.status}: {job.reason}"
        return job

    def _review(self):
        """`outlast diff`. Gives the files of the change that it shows."""
        edits.record_edits(self.client, self.job)
        with self.client.snapshot() as snapshot:
            shown = snapshot.whole_diff(self.job)
            paths = {each.path for each in snapshot.work(self.job, shown.end)}
        return self.oracle.require_diff(shown.text, paths)

    # Before the landing

    def _run(self, *, dirty):
        oracle = self.oracle = Oracle(self.git, dirty=dirty)
        before = oracle.copy()
        self.log.append("outlast run --dirty" if dirty else "outlast run")
        self._script(self.moves.agent())
        checks = (moves.check(self.checked, stamps=self._chance(0.4)),)
        options = new_job.JobOptions(goal="Work", agent="agent", checks=checks, dirty=dirty)
        (self.job,) = new_job.start(self.client, self.repo, options).jobs
        oracle.worktree = Path(self._wait().worktree)
        (job_folder,) = self.user.home.state.glob(f"jobs/{self.job}-*")
        oracle.aside = job_folder / "aside"
        oracle.require_untouched(before)

    def _tell(self, calls=None):
        self.log.append("outlast tell")
        self._script(calls or self.moves.agent())
        self.client.send(Tell(job=self.job, text="Go on."))
        self._wait()

    def _edit_by_hand(self):
        self._shell(self.moves.edit("user"), self.oracle.worktree)

    def _agent_merges(self):
        """Not where the agent would itself keep what the user dropped, or make litter its own in a conflict."""
        tip, base = self.git.tip(), self.oracle.base
        if self.git.contains(tip, base) and self.git.files(tip)["stamp"] == self.git.files(base)["stamp"]:
            self._tell([moves.merge(tip)])
            self.oracle.base_moves_to(tip)

    def _sync(self):
        oracle = self.oracle
        self._script([moves.RESOLVE])
        change, before = self._review(), oracle.copy()
        expected = oracle.merged(change, before.tip)
        answer = self._send(Sync(job=self.job))
        assert not isinstance(answer, Refusal), answer
        self._wait()
        oracle.base_moves_to(before.tip)
        oracle.require_untouched(before)
        if expected is not None:
            require_same(self._review(), expected, "after a sync, the change")

    # The landing

    def _land_as_a_person_would(self):
        """Look, land, and deal with what stands in the way. Gives the commit, unless there was nothing to land."""
        self._script([moves.RESOLVE])
        yes = False
        for tries in range(MOST_TRIES):
            change = self._review()
            if not tries:
                self._user_works(self.dice.choice([0, 1, 1, 2, 3]))
            outcome = self._land(change, yes=yes, meanwhile=not tries and self._chance(0.15))
            self.tally[f"land: {outcome}"] += 1
            if outcome in (LANDED, NOTHING):
                return self.git.tip() if outcome == LANDED else None
            yes |= outcome == ASKED
            if outcome == IN_THE_WAY:
                self._shell(self.dice.choice(["git add -A; git commit -m mine", "git stash -u"]), self.repo)
        raise AssertionError(f"it has not landed in {MOST_TRIES} tries")

    def _land(self, change, *, yes, meanwhile):
        """With `meanwhile`, the user works on while the commit is being made."""
        oracle, before = self.oracle, self.oracle.copy()
        expected = oracle.merged(change, before.tip)
        is_empty = change == self.git.files(oracle.base)  # then it is refused before main is merged into it
        with ThreadPoolExecutor() as pool, self._commit_held(meanwhile) as held:
            landing = pool.submit(self._send, Land(job=self.job), yes=yes)
            if meanwhile and until(lambda: landing.done() or held.exists()) and held.exists():
                assert expected is not None, "git finds a conflict, and yet a commit is being made"
                self.tally["the user worked during a landing"] += 1
                oracle.base_moves_to(before.tip)
                self._user_works(self.dice.randint(1, 2))
                before = oracle.copy()
                expected = oracle.merged(expected, before.tip)
                held.unlink()
            answer = landing.result()
        self._wait()
        lines = oracle.lines_at_stake(before)
        if not is_empty and not isinstance(answer, NeedsConfirmation):
            oracle.base_moves_to(before.tip)
        outcome = self._judge_landing(answer, before, expected)
        oracle.require_kept(lines)
        return outcome

    @contextmanager
    def _commit_held(self, wanted):
        """Gives a file. If wanted, the next `git commit` makes it, and waits until it is gone."""
        held, hook = self.folder / "held", self.repo / ".git/hooks/pre-commit"
        if wanted:
            wait = f"touch {held}; while test -e {held}; do sleep 0.02; done"
            hook.write_text(f"#!/bin/sh\nif mkdir {held}-once; then {wait}; fi\n")
            hook.chmod(0o755)
        try:
            yield held
        finally:
            held.unlink(missing_ok=True)
            hook.unlink(missing_ok=True)

    def _judge_landing(self, answer, before, expected):
        oracle, said = self.oracle, str(answer)
        if not isinstance(answer, Refusal):
            oracle.require_commit(before, expected)
            last_check = max(self.checked.iterdir(), key=lambda copy: int(copy.name))
            oracle.require_checked(copy_of(last_check), expected)
            return LANDED
        oracle.require_untouched(before)
        if isinstance(answer, NeedsConfirmation):
            assert before.worktree.keys() & moves.IGNORED, "an ordinary job was asked about"
            return ASKED
        assert ("conflicts in" in said) == (expected is None), "git differs on whether there is a conflict"
        if expected is None:
            return CONFLICT
        if NOTHING in said:
            require_same(self.git.files(before.tip), expected, "with nothing to land, main")
            return NOTHING
        assert "would overwrite your own" in said, "it was refused for no known reason"
        oracle.require_in_the_way(before, expected)
        return IN_THE_WAY

    # After the landing

    def _revert(self, landing):
        oracle, files = self.oracle, self.git.files
        before = oracle.copy()
        on_main = self.git.contains(before.tip, landing)
        expected = self.git.merge(files(landing), files(before.tip), files(f"{landing}^"))
        if refused := isinstance(self._send(Revert(job=self.job)), Refusal):
            oracle.require_untouched(before)
            if on_main and expected not in (None, files(before.tip)):
                oracle.require_in_the_way(before, expected)
        else:
            assert on_main, "a commit that is not on main was reverted"
            oracle.require_commit(before, expected, gives_back=True)
        oracle.require_kept(oracle.lines_at_stake(before))
        self.tally["revert: rightly refused" if refused else "revert: reverted"] += 1

    def _remove(self):
        before = self.oracle.copy()
        answer = self._send(Remove(job=self.job))
        asked = isinstance(answer, NeedsConfirmation)
        assert asked or not isinstance(answer, Refusal), answer
        self.oracle.require_untouched(before)
        self.oracle.require_kept(self.oracle.lines_at_stake(before))
        self.tally["rm: asked" if asked else "rm: removed"] += 1
