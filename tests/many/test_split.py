"""The workflow `split`."""

from ..support.model import mcp, say, shell
from ..support.user import until
from .conftest import changed, or_resolving, subjects

EDITED = """\ufeff# Part base: Add the base\r
agent: codex\r
\r
Write the file base.\r
\r
# part Left: Add the left\r
After: BASE\r
\r
Write the file left.\r
# Part right: Add the right\r
after: base\r
agent: codex\r
Write the file right.\r
# Part top: Add the top\r
after: left, right\r
Write the file top.\r
"""


def does(command, summary):
    return shell(command), mcp("report", verdict="pass", summary=summary), say("Done.")


def test_claude_code_splits_a_goal_into_a_diamond_that_lands_as_one(user, model):
    model.play(
        "claude",
        mcp("propose", key="top", title="Add the top", task="Write the file top.", after=["left", "right"]),
        mcp("propose", key="left", title="Add the left", task="Write the file left.", after=["base"]),
        mcp("propose", key="right", title="Add the right", task="Write the file right.", after=["base"]),
        mcp("report", verdict="pass", summary="Too soon."),
        mcp("propose", key="base", title="Add the base", task="Write the file base."),
        mcp("report", verdict="pass", summary="Four parts."),
        say("Planned."),
    )
    check = "grep -q right top"
    goal = "Build the diamond\n\nThe password is swordfish."
    job = user("run", goal, "--agent", "claude", "--workflow", "split", "--check", check)["id"]
    request = user.request(job)
    assert "left comes after base, which is none of" in model.heard("claude")
    assert "   └─ top: Add the top  ← left, right" in request["text"]

    plan = user.folder / "plan.md"
    plan.write_text(EDITED.replace("agent: codex", "after: top", 1))
    assert "wait for each other" in user.refused("amend", job, "--parts", "--file", plan)
    plan.write_text(EDITED)
    user("amend", job, "--parts", "--file", plan)
    request = user.request(job)
    assert "right: Add the right  [codex]  ← base" in request["text"]
    assert len(user("ls")) == 1

    model.play(
        "codex",
        *does("echo base > base", "The base is laid."),
        *does("cat base > right; echo right >> right", "R."),
    )
    model.play("claude", *does("cat base > left", "L."), *does("cat left right > top", "T."))
    user("approve", request["id"])
    user("land", job, "--queue")
    shown = user.ends(job)

    parts = [user.ends(part) for part in shown["parts"]]
    assert [part["agent"] for part in parts] == ["codex", "claude", "codex", "claude"]
    assert {part["landed"] for part in parts} == {shown["landed"]} == {user.git("rev-parse", "main")}
    assert subjects(user) == ["Build the diamond"]
    assert "- Add the right" in user.git("log", "-1", "--format=%b")
    assert (user.repo / "top").read_text() == "base\nbase\nright\n"
    assert "The base is laid." in model.heard("codex")
    assert "swordfish" not in model.heard("codex")
    assert f"a part of job {job}" in user.refused("revert", parts[0]["id"])


def test_a_part_that_blocks_holds_up_only_those_after_it(user):
    user.commit({"list": "start\n"})
    user.plain("lead", or_resolving("outlast propose a A Do; outlast report pass Planned."))
    user.plain("one", f"{user.gate()}; echo one >> list")
    user.plain("two", "echo two >> list")
    user.plain("stuck", "outlast report halt I cannot.")
    job = user.run("lead", "--workflow", "split")
    user.request(job)
    plan = user.folder / "plan.md"
    parts = [("one", ""), ("two", ""), ("stuck", ""), ("later", "stuck")]
    plan.write_text(
        "".join(f"# Part {key}: {key}\nafter: {after}\nagent: {after or key}\nDo.\n" for key, after in parts)
    )
    user("amend", job, "--parts", "--file", plan)
    user("approve", user.request(job)["id"])
    one, two, stuck, later = until(lambda: len(found := user.show(job)["parts"]) == 4 and found)
    user.ends(stuck, "blocked")
    user.ends(two)
    assert f"It is a part of job {job}" in user.refused("land", two)

    # The parts stop and go on with the whole.
    user("kill", job)
    assert [user.ends(part, "paused")["working"] for part in (one, later)] == [False, False]
    user.open_gate()
    user("resume", job)
    user.ends(one)
    assert user.show(later)["status"] == user.show(job)["status"] == "waiting"

    # Without the parts that are given up, the others are joined, and their conflict goes to the agent.
    user("cancel", later, stuck)
    for _ in range(2):
        assert "goes on without it" in user.ends(job, "blocked")["reason"]
        user("resume", job)
    user.ends(job)
    assert set(user.files(job)["list"].split()) == {"start", "one", "two"}

    user.plain("two", "echo more > more")
    user("tell", two, "More")
    user.ends(two)
    refusal = user.refused("land", job)
    assert f"job {two}, has changed since it was joined" in refusal
    assert f"lacks the work of its part, job {stuck}" in refusal
    user("sync", job)
    user("land", job, "--yes")
    assert (user.repo / "more").exists()
    assert [bool(user.show(part)["landed"]) for part in (one, two, stuck)] == [True, True, False]


def test_work_that_a_part_has_replaced_or_given_up_does_not_land_unasked(user):
    user.plain("lead", "outlast propose a A Do; outlast report pass Planned.")
    user.plain("first", "touch wrong")
    user.plain("next", "touch next")
    user.plain("slow", f"{user.gate()}; touch slow")
    user.request(job := user.run("lead", "--workflow", "split"))
    plan = user.folder / "plan.md"
    parts = "# Part a: A\nagent: first\nDo.\n# Part b: B\nagent: slow\nDo.\n# Part c: C\nafter: a\nagent: next\nDo."
    plan.write_text(parts.replace("slow", "typo"))
    assert "typo" in user.refused("amend", job, "--parts", "--file", plan)
    plan.write_text(parts)
    user("amend", job, "--parts", "--file", plan)
    user("approve", user.request(job)["id"])
    first, slow, following = until(lambda: len(found := user.show(job)["parts"]) == 3 and found)
    user.ends(following)
    assert f"is a part of job {job}" in user.refused("sync", first)
    user.plain("first", "touch right")
    user("resume", first, "--at", 0)
    user.ends(first)
    user.open_gate()
    user.ends(job)
    assert set(user.files(job)) == {"right", "next", "slow"}

    user("note", "decision", "It is fine.", "--job", following)
    user("cancel", slow)
    assert f"job {slow}, was given up" in user.refused("land", job)
    user("land", job, "--yes")
    assert [bool(user.show(part)["landed"]) for part in (first, slow, following)] == [True, False, True]


def test_what_a_part_merges_from_the_branch_is_no_part_of_the_wholes_change(user):
    proposals = "outlast propose a A Do; outlast propose b B Do; outlast report pass Planned."
    work = "test $OUTLAST_JOB = 3 || git merge -q main; touch work-$OUTLAST_JOB"
    user.plain("a", f"if test $OUTLAST_JOB = 1; then {proposals}; else {work}; fi")
    job = user.run("a", "--workflow", "split")
    request = user.request(job)
    user.commit({"newer": "on main\n"})
    user("approve", request["id"])
    user.ends(job)
    assert (user.files(job)["newer"], changed(user, job)) == ("on main\n", ["work-2", "work-3"])
    assert user("land", job)["landed"]
