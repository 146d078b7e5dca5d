"""Stores a sample of today's format, which every later release must open. Run it once for each new format.

python -m tests.store.formats.make
"""

import gzip
import json
import shutil
import sqlite3
import tempfile
from pathlib import Path

from outlast.supervisor.store.schema import FORMAT

from ...support import agents, sealed
from ...support import model as m
from ...support.user import User, note, report, shell

FOLDER = "/example"  # stands for the scratch folder
PACKS = ".git/objects/pack"


def views(user):
    """What clients saw. A later release may add fields to these, and change none."""
    seen = {}
    for job in (listed["id"] for listed in user("ls")):
        seen[f"show {job}"], seen[f"trace {job}"] = user("show", job), user("trace", job)
        seen[f"diff {job}"] = user("diff", job)
    long = user.steps(1, title="seq 2000")[0]["step"]
    seen["inbox"], seen["lessons"] = user("inbox"), user("lessons")
    return seen | {f"trace 1 {long}": user("trace", 1, long), "show 1 --at 12": user("show", 1, "--at", 12)}


def work(user, model):
    """Job 1 ends paused after a rewind; job 2, its fork, lands and is reverted; job 3 waits at a gate."""
    command, env = agents.claude(model, user.env["HOME"])
    user.agent("claude", command=command, env=env)
    user.identify()
    user.configure(setup="true", limits={"retries": 0}, fallback=["claude"], rules={"deny": ["sudo *"]})
    (user.repo / "carried").write_text("uncommitted\n")
    staged = shell("echo 1 > one; ln -s one link; git add one")
    chatter = [{"say": str(n)} for n in range(500)]  # enough for a snapshot
    todo = {"todo": [["Write two", "pending"]]}
    user.scripted("a", note("decision", "Café."), staged, shell("seq 2000"), todo, *chatter, {"die": True})
    user.scripted(
        "b", shell("yes $(seq 500) | head -40 > three"), report()
    )  # large enough to be stored in chunks
    model.play("claude", m.shell("echo 2 > two"), m.mcp("report", verdict="pass", summary="Two."))
    user.ends(job := user.run("a", "--dirty", "--check", "test -e one"))
    user.ends(fork := user("fork", job, "--agent", "b")[0]["id"])
    user("rewind", job, user.step(job, title=staged["shell"])["step"], "-m", "Start over from here.")
    user.git("commit", "--allow-empty", "-m", "Move main")
    user.hook("commit-msg", 'grep -q Good "$1"')
    user.refused("land", fork)
    user("land", fork, "-m", "Good")
    user("revert", fork)
    user("note", "lesson", "The tests need a café.")
    user.workflow(("write", "agent", {}), ("announce", "effect", {"run": "echo sent"}), ("sign", "gate", {}))
    user.request(user.run("b"))
    many_jobs(user)
    user("shutdown")


def many_jobs(user):
    """Job 4 lands with its parts 5 and 6. Job 7 is reviewed, and queued while paused, and 8 waits for both."""
    user.plain("p", "outlast propose a A Do; outlast propose b B Do --after a; echo Planned.")
    user.plain(
        "c", "echo $OUTLAST_JOB > part$OUTLAST_JOB; echo more > more$OUTLAST_JOB; outlast report pass Done."
    )
    user.request(whole := user.run("p", "--workflow", "split"))
    (plan := user.folder / "plan.md").write_text(
        "# Part a: A\nagent: c\nDo.\n# Part b: B\nafter: a\nagent: c\nDo.\n"
    )
    user("amend", whole, "--parts", "--file", plan)
    user("approve", user.request(whole)["id"])
    user("land", whole, "--queue", "-m", "Good parts")
    for job in (whole, *user.ends(whole)["parts"]):
        user.ends(job)
    user.ends(job := user.run("c", "--workflow", "simple"))
    user("tell", job, "Why this?", "--line", f"part{job}:1")
    user.ends(job)
    user("amend", job, "--check", "true", "--fallback", "b")
    user.ends(job)
    user.text("drop", job, "--", f"more{job}")
    user("rewind", job, user.ends(job)["step"])
    user("land", job, "--queue")
    user.run("c", "--after", job, "--after", whole, "--workflow", "simple")


def statements(db):
    """SQL that makes the database again. `iterdump` cannot do that for a full-text index."""
    kinds = {row[1]: row[2] for row in db.execute("PRAGMA table_list")}
    schema = db.execute("SELECT name, sql FROM sqlite_master WHERE sql NOT NULL ORDER BY rowid").fetchall()
    yield "BEGIN;"
    yield from (
        f"{sql};" for name, sql in schema if kinds.get(name) != "shadow" and name != "sqlite_sequence"
    )
    for name in (name for name, _ in schema if kinds.get(name) in ("table", "shadow")):
        row = " || ', ' || ".join(
            f'quote("{column[1]}")' for column in db.execute(f"PRAGMA table_info({name})")
        )
        yield f"DELETE FROM {name};"  # SQLite puts rows of its own in some
        yield from (
            f"INSERT INTO {name} VALUES ({values});" for (values,) in db.execute(f"SELECT {row} FROM {name}")
        )
    yield f"PRAGMA user_version = {FORMAT}; COMMIT;"


def main():
    sealed.leave_network()
    target = Path(__file__).with_name(str(FORMAT))
    target.mkdir()  # a stored sample is never made again
    with tempfile.TemporaryDirectory() as scratch, m.Model() as model:
        folder = Path(scratch).resolve()
        (folder / "programs").mkdir()
        user = User(folder, sealed.environment(folder / "home", sealed.link_programs(folder / "programs")))
        work(user, model)
        dump = "\n".join(statements(sqlite3.connect(user.home.database)))
        for name, text in {"outlast.sql": dump, "views.json": json.dumps(views(user))}.items():
            (target / f"{name}.gz").write_bytes(gzip.compress(text.replace(str(folder), FOLDER).encode()))
        user.git("bundle", "create", str(target / "repo.bundle"), "--branches", "--glob=refs/outlast")
        for keep in (user.repo / PACKS).glob("*.keep"):  # a landed job's objects, which no ref reaches
            for path in keep.parent.glob(f"{keep.stem}.*"):
                shutil.copyfile(path, target / path.name)


if __name__ == "__main__":
    main()
