"""Whole jobs on the built-in profiles, with no configuration of those agents."""

from pathlib import Path

import pytest
from outlast.adapters.profile import BUILT_IN

from ..support import agents
from ..support import model as m
from ..support.user import gone, until


@pytest.fixture
def model():
    with m.Model() as model:
        yield model


def install(user, model, agent):
    """Put the program on the PATH. Its variables come with the command that sets it going."""
    command, env = getattr(agents, agent)(model, user.env["HOME"])
    (user.folder / "bin" / agent).symlink_to(command[0])
    return env


def reach(user, job, step):
    until(lambda: step.reached.is_set() or user.show(job)["status"] == "blocked")
    assert step.reached.is_set(), user.text("trace", job) + user.text("show", job)


@pytest.mark.parametrize("agent", [name for name in BUILT_IN if name not in ("claude", "codex")])
def test_swap_to_it_edit_kill_a_bad_login_and_swap_away(user, model, agent):
    user.env |= install(user, model, agent)
    user.configure(rules={"deny": ["touch denied"]})
    user.plain("before", f"echo one > one.txt; outlast note decision 'Count in words.'; {user.gate('never')}")
    user.plain("after", f"cat - two.txt > {user.folder}/heard; echo three > three.txt")
    settings = (user.repo / ".git/config").read_text()
    job = user.run("before")
    user.step(job, kind="note")

    # It is stopped in the middle of a command. aider runs none, and asks again once it has read a file.
    path = "two.txt" if agent == "aider" else str(user.worktree(job) / "two.txt")
    lingering = m.shell(f"setsid sleep 600 & touch {user.folder}/begun; wait")
    steps = [m.write(path, "two\n"), m.shell("touch denied"), m.say("Next."), lingering]
    if agent == "aider":
        steps = [m.write("two.py", "(\n") + m.write(path, "two\n"), lingering := m.hang()]
    elif agent == "mini":
        del steps[2]
    model.play(agent, *steps)
    user("swap", job, agent)
    reach(user, job, lingering)
    until(lambda: agent == "aider" or (user.folder / "begun").exists())
    assert "Count in words." in model.heard(agent, 0)
    pids = [row["pid"] for row in user("ps", job)]
    assert user("kill", job)["status"] == "paused"
    assert pids and all(map(gone, pids))
    assert not user.processes()
    changed = {path for step in user.steps(job, agent=agent) for path in step["files"]}
    unguarded = {"aider": {"two.py"}, "mini": {"denied"}}.get(agent, set())
    assert changed == {"two.txt"} | unguarded
    assert bool(user.steps(job, status="denied")) == (BUILT_IN[agent]["supports"]["barrier"] != "none")

    model.play(agent, m.http_error(401, "Incorrect API key", "authentication_error"))
    user("resume", job)
    blocked = user.ends(job, "blocked")
    assert (blocked["attempts"][-1]["failure"], len(blocked["attempts"])) == ("auth", 3), blocked["reason"]

    user("swap", job, "after")
    shown = user.ends(job)
    heard = (user.folder / "heard").read_text()
    assert "Count in words." in heard and heard.endswith("two\n")
    landing = set(user.git("diff", "--name-only", "main", shown["branch"]).split())
    assert landing == {"one.txt", "two.txt", "three.txt"} | unguarded
    assert (user.repo / ".git/config").read_text() == settings
    assert user.git("status", "--porcelain", "--ignored") == ""


@pytest.mark.parametrize("agent", [name for name in BUILT_IN if name != "aider"])  # aider runs no command
def test_its_shell_has_the_jobs_path_whatever_a_login_profile_sets(user, model, agent):
    user.env |= install(user, model, agent)
    user.configure(agent=agent)
    Path(user.env["HOME"], ".profile").write_text("export PATH=/usr/bin:/bin\n")
    model.play(agent, m.shell("command -v outlast > found"), finished := m.hang())
    reach(user, job := user("run", "Work")["id"], finished)
    assert "/jobs/" in (user.worktree(job) / "found").read_text()
    user("kill", job)


def turn_of(agent, story):
    """Read the story, add a line and leave a note. aider can do neither by a call, so its reply does it all."""
    line, note = f"{agent} was here", f"The note of {agent}."
    if agent == "aider":
        return [m.say(note) + m.write("story.txt", f"{story}{line}\n")]
    return [m.shell(f"cat story.txt; echo {line} >> story.txt"), m.mcp("note", kind="decision", text=note)]


@pytest.mark.timeout(900)
def test_one_job_passes_through_all_eight(user, model):
    user.commit({"story.txt": "Once\n"})
    order = ["claude", "gemini", "codex", "mini", "opencode", "aider", "qwen", "copilot"]
    assert sorted(order) == sorted(BUILT_IN)
    for agent in order:
        user.agent(agent, env=install(user, model, agent))  # some of them read the same variables
    job, story = None, "Once\n"
    for number, agent in enumerate(order):
        thinking = m.hang()
        if agent == order[-1]:
            thinking = m.mcp("report", verdict="pass", summary="The end.")
        model.play(agent, *turn_of(agent, story), thinking)
        if job:
            user("swap", job, agent)
        else:
            job = user("run", "Add a line to story.txt")["id"]
        if agent in ("aider", order[-1]):
            user.ends(job)
        else:
            reach(user, job, thinking)
        for earlier in order[:number]:
            if earlier != "aider" or earlier == order[number - 1]:  # its last words are all that it leaves
                assert f"The note of {earlier}." in model.heard(agent, 0), (earlier, agent)
            assert f"{earlier} was here" in model.heard(agent), (earlier, agent)
        assert user.show(job)["sandbox"] == ("agent" if agent == "codex" else "bwrap")
        story += f"{agent} was here\n"

    shown = user.show(job)
    assert (Path(shown["worktree"], "story.txt").read_text(), shown["result"]) == (story, "The end.")
    assert [attempt["agent"] for attempt in shown["attempts"] if attempt["agent"]] == order
    assert [user("blame", job, f"story.txt:{line}")["agent"] for line in range(2, 10)] == order
