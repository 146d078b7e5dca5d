"""Stores a second sample, of a job whose history has every type of event that came with format 2.

python -m tests.bundles.formats.eventful
"""

import json
import sys
import tempfile
import zlib
from contextlib import closing
from pathlib import Path

from outlast.supervisor.bundle.container import VERSION

from ...remote.devbox import Farm
from ...support import sealed
from ...support.github import StandIn
from ...support.user import User, until
from ...trackers.test_queues import serving
from ..elsewhere import Forgery, export

JOB = 1
AGENT = """
if grep -q 'split the goal into parts' "$OUTLAST_BRIEF"; then
    outlast propose first First Do; echo Planned.
else
    echo $OUTLAST_JOB >> file$OUTLAST_JOB; echo more > more$OUTLAST_JOB
    outlast report pass Done. --message 'Add the café'
fi
"""
PLAN = "# Part a: A\nDo.\n# Part b: B\nafter: a\nDo.\n"


def split_from_a_queue(user, github):
    """A tracker's queue makes the job. Its plan is edited, and its parts become one pull request."""
    user.configure(agent="a", workflow="split", queues={"bugs": {"label": "outlast", "every": 1}})
    github.issue("Open the café", "In two parts.", label="outlast")
    with serving(user):
        until(lambda: user("ls"))
        user.request(JOB)
    user.configure(workflow="simple", queues={})
    (plan := user.folder / "plan.md").write_text(PLAN)
    user("amend", JOB, "--parts", "--file", plan)
    user("approve", user.request(JOB)["id"])
    user("resume", "--all")
    until(lambda: user.show(JOB)["pr_url"])
    user.ends(JOB)


def reviewed_in_a_pool(user, farm):
    """It is amended, waits for a host, takes a comment there, and loses a file to a drop."""
    user.configure(workers={"farm": farm.settings(hosts=["box1"])})
    user.plain("busy", f"{user.gate()}; touch done")
    user("amend", JOB, "--check", "test -e file2", "--fallback", "busy")
    user.ends(JOB)
    user.step(user.run("busy", "--on", "farm"), kind="brief")
    user("rewind", JOB, user.show(JOB)["step"])
    user("tell", JOB, "Why this?", "--line", "file2:1")
    user("resume", JOB, "--on", "farm")
    until(lambda: "waits for room" in (user.show(JOB)["reason"] or ""))
    user.open_gate()
    user.ends(JOB)
    user.text("drop", JOB, "--", "more2")
    user.ends(JOB)


def moved_and_queued(user):
    """Its checkout is renamed, a landing is asked about, and it is left paused in the landing queue."""
    user("shutdown")
    user.repo = user.repo.rename(user.folder / "renamed")
    user.refused("land", JOB)
    user("rewind", JOB, user.show(JOB)["step"])
    user("land", JOB, "--queue", "--pr")
    user("shutdown")


def without_local_paths(data, folder):
    """A blob that changes gets a new id."""
    bundle, renamed = Forgery(data), {}

    def clean(text):
        for path in (str(folder), sys.prefix, str(Path(__file__).parents[3])):
            text = text.replace(path.encode(), b"/example")
        return text

    for name in list(bundle.blobs):
        content = zlib.decompress(bundle.blobs.pop(name)).partition(b"\0")[2]
        renamed[name] = bundle.blob(clean(content))
    record = clean(json.dumps([bundle.about, bundle.events]).encode()).decode()
    for old, new in renamed.items():
        record = record.replace(old, new)
    bundle.about, bundle.events = json.loads(record)
    return bytes(bundle)


def main():
    sealed.leave_network()
    target = Path(__file__).with_name(str(VERSION)) / "eventful"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        (folder / "programs").mkdir()
        user = User(folder, sealed.environment(folder / "home", sealed.link_programs(folder / "programs")))
        user.identify()
        user.plain("a", AGENT)
        with StandIn(user) as github, closing(Farm(user)) as farm:
            split_from_a_queue(user, github)
            reviewed_in_a_pool(user, farm)
            moved_and_queued(user)
        target.mkdir()  # a stored sample is never made again
        (target / "job.bundle").write_bytes(without_local_paths(export(user, JOB).read_bytes(), folder))
        user.git("bundle", "create", str(target / "repo.bundle"), "HEAD", "main")
        trace = [[step[name] for name in ("kind", "status", "files")] for step in user.steps(JOB)]
        (target / "steps.json").write_text(json.dumps(trace) + "\n")


if __name__ == "__main__":
    main()
