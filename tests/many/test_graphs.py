"""Jobs that come after several others, go stale and catch up, and collide."""

from ..support.user import report, shell, until
from .conftest import changed, or_resolving, subjects


def test_a_diamond_is_joined_caught_up_and_landed_in_order(user):
    user.commit({"list": "start\n"})
    user.plain("root", "echo root >> root")
    user.plain("left", "echo left >> list")
    user.plain("right", f"{user.gate()}; echo right >> list; echo right > right")
    user.plain("top", or_resolving("true") + "; cat root > top")
    root = user.run("root", goal="Root")
    left = user.run("left", "--after", root, goal="Left")
    right = user.run("right", "--after", root, goal="Right")
    top = user.run("top", "--after", left, "--after", right, "--after", left, goal="Top")
    user.ends(left)
    assert user.show(top)["reason"] == f"It starts when jobs {left} and {right} have completed."
    assert "no job 99" in user.refused("run", "Work", "--after", left, "--after", 99)

    # The conflict between its parents has gone to the agent, and only that file is of its own change.
    user.open_gate()
    assert user.ends(top)["after"] == [left, right]
    assert user.files(top) == {
        "root": "root\n",
        "list": "start\nleft\nright\n",
        "right": "right\n",
        "top": "root\n",
    }
    assert changed(user, top) == ["list", "top"]
    assert user.show(left)["overlaps"] == [{"job": right, "paths": ["list"]}]

    # The root changes, and each `sync` carries that one job further.
    user("tell", root, "More")
    user.ends(root)
    assert [user.show(job)["stale"] for job in (left, right, top)] == [[root], [root], []]
    user("sync", left)
    assert (user.show(left)["stale"], user.show(top)["stale"]) == ([], [left])
    user("sync", top)
    assert user.files(top)["root"] == "root\nroot\n"
    assert (user.show(top)["stale"], changed(user, top)) == ([], ["list", "top"])

    # A rewind takes the catching up back.
    taken = user.steps(top, title=f"took the files of job {left}")[-1]["step"]
    user("rewind", top, "--before", taken)
    assert (user.files(top)["root"], user.show(top)["stale"]) == ("root\n", [left])
    user("rewind", top, "--undo")

    user.plain("right", or_resolving("true"))
    user("resume", top)
    user.ends(top)
    user("land", top, left, right, root, "--queue", "--yes")
    assert user.ends(top)["landed"]
    assert subjects(user) == ["Root", "Left", "Right", "Top"]
    assert set((user.repo / "list").read_text().split()) == {"start", "left", "right"}
    assert (user.repo / "root").read_text() == "root\nroot\n"


def test_the_goal_waits_while_conflicts_between_three_parents_are_resolved(user):
    user.commit({"list": "start\n"})
    parents = []
    for name in "abc":
        user.plain(name, f"echo {name} >> list")
        parents += ["--after", user.run(name)]
    user.ends(parents[-1])
    (user.worktree(parents[-1]) / "by-hand").write_text("mine\n")
    user.text("diff", parents[-1])
    user.plain("join", or_resolving("sort list > sorted"))
    job = user.run("join", *parents)
    assert [each["stage"] for each in user.ends(job)["attempts"]] == ["implement"] * 2
    assert set(user.files(job)["list"].split()) == {"start", "a", "b", "c"}
    assert user.files(job)["by-hand"] == "mine\n"
    assert "by-hand" not in changed(user, job)


def test_a_collision_is_in_both_jobs_briefs_until_one_is_given_up(user):
    user.scripted("a", shell("echo a >> README"), report())
    user.scripted("b", shell("echo b >> README; echo b > b"), report())
    first, second = user.run("a", goal="First"), user.run("b", goal="Second")
    user.ends(first), user.ends(second)
    assert user.show(second)["overlaps"] == [{"job": first, "paths": ["README"]}]
    user("tell", first, "Go on")
    user.ends(first)
    assert f"Job {second} (Second): README" in user.prompts("a")[-1]
    user("cancel", second)
    assert user.show(first)["overlaps"] == []


def test_a_job_asks_before_it_lands_without_its_parents_work(user):
    user.git("branch", "release")
    user.plain("a", "touch $OUTLAST_JOB")
    parents = [user.run("a") for _ in range(5)]
    job = user.run("a", *(word for parent in parents for word in ("--after", parent)))
    user.plain("slow", f"{user.gate()}; touch slow")
    slow = user.run("slow")
    waiting = user.run("a", "--after", parents[0], "--after", slow)
    user.ends(job)
    tidied, deleted, reverted, elsewhere, rewound = parents
    user("land", tidied, reverted)
    user("revert", reverted)
    user("land", elsewhere, "--onto", "release")
    user("rewind", rewound, 0)
    for each in (tidied, deleted):
        user("rm", each, "--yes")
    refusal = user.refused("land", job)
    assert [each for each in parents if f"after job {each}, which has not landed" in refusal] == parents[1:]

    # A job that still waits takes a deleted parent's work from the branch.
    user.open_gate()
    user.ends(waiting)
    assert (set(user.files(waiting)), changed(user, waiting)) == ({"1", "slow", str(waiting)}, [str(waiting)])


def test_a_job_never_starts_from_stale_work(user):
    user.plain("root", f"echo root >> root; test $(wc -l < root) = 1 || {{ {user.gate()}; }}")
    user.plain("a", "cat root > saw-$OUTLAST_JOB")
    root = user.run("root")
    child = user.run("a", "--after", root)
    user.ends(grandchild := user.run("a", "--after", child))
    user("tell", root, "More")
    until(lambda: user.files(root)["root"] == "root\nroot\n")
    user("kill", root)
    job = user.run("a", "--after", grandchild)
    until(lambda: f"builds on job {root}, where" in (user.show(job)["reason"] or ""))
    user.open_gate()
    user("resume", root)
    user.ends(job)
    assert user.files(job)[f"saw-{job}"] == "root\n" * 3
    assert [user.show(each)["stale"] for each in (child, grandchild, job)] == [[], [], []]
    assert changed(user, job) == [f"saw-{job}"]


def test_the_uncommitted_files_of_every_parent_are_taken_and_none_lands(user):
    user.commit({"list": "start\n", "gone": "gone\n", "shared": "committed\n"})
    user.plain("a", "echo $OUTLAST_JOB >> list")
    (user.repo / "shared").write_text("older\n")
    (user.repo / "first").write_text("first\n")
    user.ends(first := user.run("a", "--dirty"))
    (user.repo / "first").rename(user.repo / "second")
    (user.repo / "shared").write_text("newer\n")
    (user.repo / "gone").unlink()
    user.ends(second := user.run("a", "--dirty"))
    user.plain("idle", "touch idle")
    user.plain("join", or_resolving("true"))
    job = user.run("join", "--after", first, "--after", user.run("idle", "--after", second))
    user.ends(job)
    files = user.files(job)
    assert files.keys() >= {"first", "second"} and "gone" not in files
    assert (files["shared"], changed(user, job)) == ("newer\n", ["list"])
