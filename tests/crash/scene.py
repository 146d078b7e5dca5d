"""The repository, the agents and the other machines that the harness's operations share."""

import shutil
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path

from outlast.supervisor.client import new_job

from ..remote.devbox import Farm
from ..support.github import StandIn
from ..support.user import note, report, shell
from .killer import Killer
from .witness import Witness

HERE = Path(__file__).parent
CALLS = 3
# The files that a scripted agent adds.
FINAL = {f"part/{n}/value": f"value {n}\n" for n in range(CALLS)}
FINAL |= {"last": f"last {CALLS - 1}\n", f"scrap/{CALLS - 1}/file": "scrap\n"}
CHECK = f"test -e part/{CALLS - 1}/value"
SILENCE = 5  # seconds; each kill of a remote job's link has to wait this out


class Scene(ExitStack):
    def __init__(self, user):
        super().__init__()
        self.user, self.killer, self.witness = user, Killer(user), Witness(user)
        self.job = None  # completed by a scripted agent, and ready for the next operation
        user.identify()
        user.configure(limits={"retries": 20})
        (user.repo / "draft").write_text("The person's own.\n")
        for name, script in {"one": "agent.sh", "two": "agent.sh", "git": "git_agent.sh"}.items():
            calls = [shell(f"sh {HERE / script} {n}") for n in range(CALLS)]
            decision = note("decision", "Go on.")
            user.scripted(name, {"say": "Working."}, *calls[:2], decision, *calls[2:], report())
        user.agent("plain", adapter="command", command=["sh", str(HERE / "plain_agent.sh")])

    def send(self, command):
        """With a yes to any question."""
        return self.user.client.forced().send(command)

    def start(self, **options):
        return new_job.start(self.user.client, self.user.repo, new_job.JobOptions(goal="Work", **options))

    def move_main(self, text):
        (self.user.repo / "README").write_text(f"{text}\n")
        self.user.git("commit", "-m", "Move main", "README")

    @cached_property
    def farm(self):
        """Two real sshd on loopback, whose workers can be caught at named points too."""
        farm = self.enter_context(closing(Farm(self.user)))
        for box in (farm.box1, farm.box2):  # for the agent's commits there
            shutil.copy(Path(self.user.env["HOME"], ".gitconfig"), box.home)
        program = f"env OUTLAST_FAULTS={self.killer.faults} outlast"
        self.user.configure(workers={"farm": farm.settings(program=program, silence=SILENCE)})
        return farm

    @cached_property
    def github(self):
        """The real gh, and a stand-in that would take the same pull request twice."""
        gh = shutil.which("gh")
        assert gh, "gh is not installed: get it from your package manager, or https://cli.github.com"
        (programs := self.user.folder / "gh-bin").mkdir()
        (programs / "gh").symlink_to(gh)
        self.user.env["PATH"] = f"{programs}:{self.user.env['PATH']}"
        github = self.enter_context(StandIn(self.user))
        github.refuses_duplicates = False
        github.git("config", "core.logAllRefUpdates", "true")
        return github
