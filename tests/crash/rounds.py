"""A round is one operation: its kills, the recovery and the checks after each, and its end."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from typing import NamedTuple

from outlast.supervisor.protocol.commands import Pause, Ping, Resume
from outlast.supervisor.protocol.types import Refusal

from ..support.user import until
from .operations import OPERATIONS
from .operations.base import ALWAYS
from .operations.finishing import Land, Revert
from .operations.working import Run
from .scene import Scene

MOST_COMMANDS = 8  # that a person should need to finish an operation after its last kill
IN_RECOVERY = 0.25  # the chance that the supervisor which follows a killed one is killed as it recovers


class Aim(NamedTuple):
    point: str | None  # None is a random moment
    victim: str
    events: int = 0  # that are let pass first
    seconds: float = 0  # from then to a random moment


class Kill(NamedTuple):
    operation: str
    victim: str
    moment: str


class Rounds(Scene):
    def __init__(self, user, seed):
        super().__init__(user)
        self.seed, self.played = seed, 0
        self.kills = Counter()
        self.story = []  # for the report of a failure
        # A command can freeze the supervisor at the armed point, so whoever kills must not wait for one.
        self._skipper = self.enter_context(ThreadPoolExecutor(1))
        self._skipping = self._skipper.submit(lambda: None)

    def random_round(self, most_kills, among=OPERATIONS):
        """Each round has dice of its own, so that where one's kills fall does not change the next."""
        dice = random.Random(f"{self.seed}/{self.played}")
        standing = self.job and ("landed" if self.user.show(self.job)["landed"] else "completed")
        fit = _fitting([OPERATIONS[name] for name in among], standing)
        (kind,) = dice.choices(fit, [kind.weight for kind in fit])
        aims = [_aim(kind, dice, kind.later_points if n else kind.points) for n in range(kind.kills)]
        self._play(kind, aims[:most_kills], dice, IN_RECOVERY)

    def round(self, name, point, victim):
        """One kill at a named point. False if that was not passed."""
        before = self.kills.total()
        self._play(OPERATIONS[name], [Aim(point, victim)], random.Random(f"{self.seed}/{self.played}"), 0)
        return self.kills.total() > before

    def _play(self, kind, aims, dice, in_recovery):
        self.played += 1
        self.story.append(f"{kind.name}, with job {self.job}")
        self.witness.watch(self.job if kind.needs else None)
        operation = kind(self, dice, aims[0].point)
        enough = self.kills.total() + len(aims)
        for n, aim in enumerate(aims):
            if self.kills.total() == enough or (n and operation.is_done()):
                break
            if not self._strike(operation, operation.go_on, aim):
                continue
            dead = aim.victim != "client" and not self.user.client.supervisor()
            if dead and self.kills.total() < enough and dice.random() < in_recovery:
                second = Aim(dice.choice(ALWAYS), dice.choice(["supervisor", "all"]))
                self._strike(operation, lambda: self.send(Ping()), second, "in a recovery")
            self._recover(operation)
        self._finish(operation)
        self.job = operation.next_job()

    def _strike(self, operation, command, aim, moment=None):
        """False if all had stopped before the moment came."""
        self.witness.fresh_jobs()
        due = self.witness.events + aim.events
        if aim.point and not aim.events:
            self.killer.arm(aim.point)
        with ThreadPoolExecutor() as pool:
            sending = pool.submit(command)
            try:
                self._await(lambda: self.witness.events >= due, sending)
                killed = self._kill_at_point(aim, sending) if aim.point else self._kill_soon(aim, sending)
            except Exception:
                self.killer.kill("all", None)  # or the command might never return
                raise
            with suppress(Refusal) if killed else nullcontext():
                sending.result()
        self._skipping.result()
        if killed:
            moment = moment or ("at a named point" if aim.point else "at a random moment")
            self.story.append(f"  killed {killed} {moment}: {aim}")
            self.kills[Kill(operation.name, killed, moment)] += 1
            self.witness.fresh_jobs()
        return bool(killed)

    def _kill_at_point(self, aim, sending):
        """Gives the victim, if there was one."""
        if aim.events:
            self.killer.arm(aim.point)
        self._await(self.killer.frozen, sending)
        victim = aim.victim if self.killer.victims(aim.victim) else "all"  # some points have no worker
        return self.killer.kill(victim, aim.point) and victim

    def _kill_soon(self, aim, sending):
        """Gives the victim, if there was one."""

        def is_at_work():
            return (self.witness.is_moving() or not sending.done()) and self.killer.victims(aim.victim)

        if self._await(is_at_work, sending):
            time.sleep(aim.seconds)
        return self._await(is_at_work, sending) and self.killer.kill(aim.victim, None) and aim.victim

    def _await(self, condition, sending):
        """True, unless the command has returned and all has stopped first."""

        def is_over():
            returned = sending.done()
            if self._skipping.done():
                self._skipping.result()
                self._skipping = self._skipper.submit(self._skip_retries, Resume)
            return returned and self.witness.is_still()

        return until(lambda: "met" if condition() else is_over(), "the moment of a kill") == "met"

    def _recover(self, operation):
        """Any command starts a supervisor, which recovers. If the old one lives, it does so by itself."""
        if operation.several_jobs and self.user.client.supervisor():
            self.witness.check_store()  # the rest waits until they have all stopped
            return
        self.send(Ping())
        self._await_stillness(Pause)
        self._check()

    def _finish(self, operation):
        for _ in range(MOST_COMMANDS):
            self._await_stillness(Resume)
            if operation.is_done():
                break
            operation.go_on()
        assert operation.is_done(), f"it does not finish: {self.witness.jobs()}"
        self._check()
        operation.check()
        operation.check_checkout()

    def _await_stillness(self, on_retry):
        def still():
            self._skip_retries(on_retry)
            return self.witness.is_still()

        until(still, "the jobs to stop moving")

    def _skip_retries(self, command):
        """A job that sleeps before a retry is paused, to be checked, or else resumed, to save the time."""
        for job in self.witness.jobs():
            if job.status == "waiting" and job.wake_at:
                with suppress(Refusal):  # it was quicker
                    self.send(command(job=job.id))

    def _check(self):
        self.witness.check_leftovers()
        self.witness.check_store()
        self.witness.check_worktrees()


def _fitting(kinds, standing):
    """Those that can be done now. A job is made for those that need one, and a landing is taken back before long."""
    if standing == "landed":
        return [kind for kind in kinds if standing in kind.needs] + [Revert] * (Revert not in kinds)
    if standing:
        return [kind for kind in kinds if standing in kind.needs or not kind.needs] or [Land]
    lacks_job = Run not in kinds and any(kind.needs for kind in kinds)
    return [kind for kind in kinds if not kind.needs] + [Run] * lacks_job


def _aim(kind, dice, points):
    """One job's agent starts from the top when it is resumed. Several jobs go on, so their kills share the events."""
    most = 2 * kind.events // kind.kills if kind.several_jobs else kind.events * 3 // 4
    if dice.random() < 0.5:
        victim = dice.choice(kind.victims)
        events = dice.randint(0, most // 2 if victim == "agent" else most)  # an agent ends before its job
        return Aim(None, victim, events, dice.uniform(0, kind.longest_delay) * dice.random())
    point = dice.choice(points)
    victim = dice.choice([victim for victim in kind.victims if victim != "agent"])
    return Aim(point, victim, dice.randint(0, most) if point in ALWAYS else 0)
