"""A person at a terminal, with a repository and a state folder of their own. Everything behind it is real."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from outlast.supervisor.client.client import Client
from outlast.supervisor.protocol.views import to_json
from outlast.supervisor.store import jobs, verify
from outlast.supervisor.system.home import Home

PROGRAM = str(Path(sys.executable).with_name("outlast"))
PATIENCE = 120  # seconds; only a test that is about to fail waits this long


def until(condition, what="the condition"):
    """Wait for a true value, and return it."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


def gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml, value))}]"
    return json.dumps(value)


def replace_text(path, text):
    """In one step, because a supervisor or an agent may be reading it."""
    partial = path.with_name(f"{path.name}.partial")
    partial.write_text(text)
    partial.replace(path)


# Steps for the scripted ACP agent.


def shell(command):
    return {"shell": command}


def note(kind, text):
    return {"tool": "note", "args": {"kind": kind, "text": text}}


def report(verdict="pass", summary="Finished."):
    return {"tool": "report", "args": {"verdict": verdict, "summary": summary}}


class User:
    program = (PROGRAM,)  # for a slow test, conftest.py puts a fork of the warm process here

    def __init__(self, folder, env, state="state"):
        self.folder = folder
        self.repo = folder / "repo"
        self.home = Home.at(folder / state)
        self.env = {**env, "OUTLAST_HOME": str(self.home.state)}
        self._config = {"agents": {}}
        self.home.make()
        self.repo.mkdir()
        self.git("init", "--initial-branch=main")
        self.commit({"README": "A sample.\n", ".gitignore": "__pycache__/\n.pytest_cache/\n"})

    @property
    def client(self):
        return Client(self.home, self.env)

    # Setting the scene

    def git(self, *args, cwd=None):
        command = ["git", "-c", "user.name=tester", "-c", "user.email=tester@example.invalid", *args]
        done = subprocess.run(command, cwd=cwd or self.repo, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files):
        for name, text in files.items():
            (self.repo / name).parent.mkdir(parents=True, exist_ok=True)
            (self.repo / name).write_text(text)
        self.git("add", ".")
        self.git("commit", "-m", "Add files")

    def identify(self):
        """A git identity, which only a landing needs."""
        self.git("config", "--global", "user.name", "tester")
        self.git("config", "--global", "user.email", "tester@example.invalid")

    def hook(self, name, script):
        path = self.repo / ".git/hooks" / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def configure(self, **settings):
        self._config |= settings
        replace_text(
            self.home.config, "".join(f"{key} = {toml(value)}\n" for key, value in self._config.items())
        )

    def agent(self, name, **profile):
        self.configure(agents=self._config["agents"] | {name: profile})

    def scripted(self, name, *steps):
        """An ACP agent that plays these steps from the top at each start. Call again to change them."""
        script = self.folder / f"{name}.json"
        replace_text(script, json.dumps(steps))
        command = [sys.executable, "-m", "outlast.adapters.scripted", str(script), f"{script}l"]
        self.agent(name, adapter="acp", command=command)

    def plain(self, name, script):
        self.agent(name, adapter="command", command=["sh", "-c", script])

    def workflow(self, *stages):
        """Make these stages the default workflow. Each is a name, a kind and a table."""
        tables = [{"name": name, "kind": kind, **table} for name, kind, table in stages]
        self.configure(workflow="mine", workflows={"mine": {"stages": tables}})

    def prompts(self, name):
        """All that a scripted agent has been told."""
        log = self.folder / f"{name}.jsonl"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []

    def gate(self, name="gate"):
        """A shell command that waits until `open_gate`."""
        return f"until test -e {self.folder / name}; do sleep 0.05; done"

    def open_gate(self, name="gate"):
        (self.folder / name).touch()

    # The command line

    def attempt(self, *args, cwd=None, env=None):
        command = [*self.program, *(arg if isinstance(arg, bytes) else str(arg) for arg in args)]
        return subprocess.run(
            command, cwd=cwd or self.repo, env=env or self.env, input="", capture_output=True, text=True
        )

    def text(self, *args, **options):
        done = self.attempt(*args, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def __call__(self, *args, **options):
        return json.loads(self.text(*args, "--json", **options))

    def typing(self, answers, *args):
        """Run on a terminal, with these answers typed ahead. Gives the exit code and all that was shown."""
        ours, its = os.openpty()
        with subprocess.Popen(
            [PROGRAM, *map(str, args)], cwd=self.repo, env=self.env, stdin=its, stdout=its, stderr=its
        ) as run:
            os.close(its)
            os.write(ours, answers.encode())
            shown = b""
            with suppress(OSError):
                while chunk := os.read(ours, 4096):
                    shown += chunk
        os.close(ours)
        return run.returncode, shown.decode()

    def refused(self, *args, code=1, **options):
        """The error, which must be short and no traceback."""
        done = self.attempt(*args, **options)
        assert done.returncode == code, done.stdout + done.stderr
        assert done.stderr.startswith("outlast: "), done.stderr
        assert len(done.stderr.splitlines()) == 1, done.stderr
        return done.stderr

    def run(self, agent, *args, goal="Do the work"):
        return self("run", goal, "--agent", agent, *args)["id"]

    # Watching

    def show(self, job):
        return to_json(self.client.show(job))

    def steps(self, job, **wanted):
        with self.client.read() as reader:
            steps = [to_json(step) for step in jobs.trace(reader, job)]
        return [step for step in steps if wanted.items() <= step.items()]

    def step(self, job, **wanted):
        """Wait for a step with these fields, and return the latest such."""
        return until(lambda: self.steps(job, **wanted), f"a step with {wanted}")[-1]

    def ends(self, job, status="completed"):
        """Wait until the job stops moving, which it must do with this status."""
        shown = json.loads(self.attempt("wait", job, "--timeout", PATIENCE, "--json").stdout)
        assert shown["status"] == status, self.text("trace", job) + self.text("show", job)
        return shown

    def request(self, job):
        """Wait until the job needs a person, and return what it asks."""
        return [
            each for each in self.ends(job, "waiting_on_input")["requests"] if each["state"] == "pending"
        ][-1]

    def worktree(self, job):
        return Path(self.show(job)["worktree"])

    def files(self, job):
        """What is really in the worktree, less the first commit's files and caches."""
        root = self.worktree(job)
        skipped = {".git", ".gitignore", "README", "__pycache__", ".pytest_cache"}
        paths = [path.relative_to(root) for path in root.rglob("*") if path.is_file()]
        return {str(path): (root / path).read_text() for path in paths if not skipped & set(path.parts)}

    def lock_holder(self):
        """The supervisor, even one that is still recovering, if it descends from this process. Else None."""
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if str(self.home.lock) in [file.path for file in process.open_files()]:
                    return process
        return None

    def fork_server(self):
        """The supervisor's oldest child. The others, such as runs of git, come and go."""
        children = psutil.Process(self.client.supervisor().pid).children()
        return min(children, key=psutil.Process.create_time)

    def crash(self):
        """kill -9 the supervisor."""
        pid = self.client.supervisor().pid
        os.kill(pid, signal.SIGKILL)
        until(lambda: gone(pid))

    def processes(self):
        """Every live process that stands in this person's folder: agents, and what they started."""
        every = psutil.process_iter(["cwd", "name"])  # read now, since one can end before it is asked
        inside = [p for p in every if (p.info["cwd"] or "").startswith(f"{self.folder}/")]
        return [process for process in inside if not gone(process.pid)]

    def leave(self):
        """A test has not passed if it leaves a process, a damaged store or a traceback behind."""
        self.client.shut_down()
        until(lambda: not self.processes(), "every process to end")
        log = self.home.log.read_text() if self.home.log.exists() else ""
        assert "Traceback" not in log, log
        with self.client.read() as reader:
            assert verify.problems(reader) == []
