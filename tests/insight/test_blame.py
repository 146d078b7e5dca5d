"""Each line keeps its writer through all that can happen to a job."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from outlast.supervisor.core import events as e
from outlast.supervisor.core.checkpoint import Change, File
from outlast.supervisor.core.state import Task
from outlast.supervisor.insight.authorship import _kept_lines
from outlast.supervisor.insight.blame import _author
from outlast.supervisor.protocol.types import CUT_TITLE, Process
from outlast.supervisor.store import file_history
from outlast.supervisor.store.reader import reading

from ..support.plans import plan
from ..support.user import note, report, shell

LINES = st.lists(st.sampled_from([b"a", b"b", b"c", b"", b"@@ -1 +1 @@"]), max_size=12)


@settings(max_examples=40, deadline=None)
@given(LINES, LINES)
def test_kept_lines_are_the_same_lines_in_the_same_order(old, new):
    kept = _kept_lines(*(b"".join(line + b"\n" for line in lines) for lines in (old, new)), range(len(new)))
    assert all(old[before] == new[after] for after, before in kept.items())
    assert list(kept.values()) == sorted(set(kept.values()))
    assert bool(kept) == bool(set(old) & set(new))


def test_through_renames_rewinds_forks_merges_and_hand_edits(user):
    user.identify()
    user.commit({"src/old.py": "".join(f"base {n}\n" for n in range(1, 7)), "notes": "committed\n"})
    (user.repo / "notes").write_text("committed\ncarried\n")
    user.env["MY_TOKEN"] = "hunter2hunter2"
    user.scripted(
        "a",
        note("decision", "Append, never insert."),
        {"say": "Adding my line."},
        shell("echo by a >> src/old.py"),
        shell("cp src/old.py kept; git checkout src/old.py"),
        shell("mv kept src/old.py"),
        shell("cp src/old.py src/new.py; echo $MY_TOKEN >> src/new.py"),
        shell("rm src/old.py; printf '\\0' > binary"),
        shell("sed -i.bak 's/by a/undone/' src/new.py"),
        report(),
    )
    user.ends(job := user.run("a", "--dirty"))
    wrote, copied, undone = (user.steps(job, kind="tool")[n]["step"] for n in (0, 3, 5))
    user("rewind", job, undone - 1)
    user.plain("b", "echo by b >> src/new.py")
    user.ends(fork := user("fork", job, "--agent", "b")[0]["id"])
    user.git("checkout", "notes")
    user.commit({"src/old.py": "from main\n" + (user.repo / "src/old.py").read_text()})
    user("sync", fork)
    with (user.worktree(fork) / "src/new.py").open("a") as file:
        file.write("by hand")

    lines = user("blame", fork, "new.py", cwd=user.worktree(fork) / "src")
    merge = next(step["step"] for step in user.steps(fork) if step["title"].startswith("merge main"))
    by_b, by_hand = (step["step"] for step in user.steps(fork, kind="files", files=["src/new.py"])[-2:])
    assert [(line["text"], line["step"], line["agent"] or line["origin"]) for line in lines] == [
        ("from main", merge, "base"),
        *((f"base {n}", 0, "base") for n in range(1, 7)),
        ("by a", wrote, "a"),
        ("[masked $MY_TOKEN]", copied, "a"),
        ("by b", by_b, "b"),
        ("by hand", by_hand, "person"),
    ]
    one = user("blame", fork, "../src/new.py:8:3", cwd=user.repo / "src")
    assert (one["step"], one["written_as"], one["said"]["text"]) == (wrote, "src/old.py", "Adding my line.")
    assert "Append, never insert." in user.text("blame", fork, f"{user.repo}/src/new.py:8")
    assert user("blame", job, "src/new.py:7", "--at", undone, cwd=user.folder)["step"] == undone
    assert [line["origin"] for line in user("blame", job, "notes", cwd=user.repo / "src")] == [
        "base",
        "person",
    ]
    assert "No step of this job wrote it" in user.text("blame", job, "README:1")
    assert "base 1  A sample." in user.text("blame", job, "README")
    wrong = {
        "src/old.py:1": "no file src/old.py at",
        "src": "no file",
        "README:2": "no line 2",
        "binary": "not text",
    }
    for place, why in (wrong | {"/etc/hosts": "outside"}).items():
        assert why in user.refused("blame", job, place)


def call(name, tool, title="x"):
    return e.StepOpened(kind="tool", title=title, status="running", agent="first", call=name, tool=tool)


def ends(name):
    return e.StepClosed(call=name, status="ok")


FILES = e.StepOpened(kind="files", title="f changed", agent="first")
UNHELD = e.StepOpened(kind="raw", subkind="unheld", title="gap", agent="first")


@pytest.mark.parametrize(
    ("before", "after", "origin"),
    [
        ([call("1", "shell")], [], "agent"),
        ([call("1", "edit", "g, ../f")], [], "agent"),
        ([call("1", "edit", "src/f, f.txt")], [], "unknown"),
        ([call("1", "edit", ("g, " * CUT_TITLE)[:CUT_TITLE])], [], "agent"),
        ([call("1", "read", "f")], [], "unknown"),
        ([call("1", "shell"), call("2", "read")], [ends("1")], "agent"),
        ([call("1", "shell"), FILES], [], "agent"),
        ([call("1", "shell"), ends("1"), FILES], [], "unknown"),
        ([FILES], [call("1", "shell")], "unknown"),
        ([UNHELD, FILES], [call("1", "edit", "f")], "agent"),
        ([FILES], [], "agent"),  # a plain command shows no calls
    ],
)
def test_an_agent_is_named_only_if_one_of_its_calls_could_have_written_the_file(write, before, after, origin):
    assert origin_of(write, "f", before, after) == origin


def test_an_edit_of_a_file_with_a_comma_in_its_name_is_the_agents(write):
    assert origin_of(write, "docs/a, b.md", [call("1", "edit", "g, docs/a, b.md")], []) == "agent"


def origin_of(write, file, before, after):
    started = e.AttemptStarted(task=Task("implement", "agent"), worker=Process(1, 1.0))
    written = e.Checkpointed(changes=(Change(file, None, File(0o100644, "1" * 40)),))
    path, job = write(plan([]), [started, *before, written, *after])
    with reading(path) as reader:
        (edit,) = file_history.file_edits(reader, job.id, job.step)
        return _author(reader, job.id, edit).origin
