import pytest
from outlast.supervisor.core import spec

from ..support.user import note, report, shell, until

TASK = "# Fix it\n\n## Why\n\nIt hurts.\n\n## Halt when\n\n- The schema must change\n"


@pytest.mark.parametrize(
    "text",
    [
        TASK,
        TASK.replace("Why", "WHY:").replace("Halt when", "halt conditions"),
        "# Fix it\n**Why:** It hurts.\nHalt when:\n- The schema must change",
        "# Fix it\n\nWhy?\n----\nIt hurts.\n\n**Halt when**\n- The schema must change",
    ],
)
def test_headings_fill_the_spec(text):
    filled = {name: part for name, part in spec.parse(text).items() if part}
    assert filled == {"goal": "# Fix it", "why": "It hurts.", "halt_when": "- The schema must change"}


def test_all_other_text_is_kept():
    text = "Why is it slow?\n## Constraints\n### Speed\n```\n# Why\n```\n## Links\nhere"
    parsed = spec.parse(text)
    assert parsed["goal"] == "Why is it slow?\n## Links\nhere"
    assert parsed["constraints"] == "### Speed\n```\n# Why\n```"
    assert spec.parse(spec.compose("Do", why="So", outcome=" "))["why"] == "So"


def test_a_changed_task_file_is_taken_only_if_the_owner_says_so(user):
    task = user.folder / "task.md"
    task.write_bytes(b"\xef\xbb\xbf" + TASK.replace("\n", "\r\n").encode())
    user.plain("a", f'{user.gate()}; cp "$OUTLAST_BRIEF" brief')
    job = user("run", "--file", task, "--agent", "a")
    assert job["spec"]["why"] == "It hurts."
    job = job["id"]
    user.step(job, kind="brief")
    task.write_text(TASK + "\n## Invariants\n\n$(touch ran)\n")
    asked = until(lambda: user("inbox"))[0]
    assert user.show(job)["status"] == "executing"
    assert "+$(touch ran)" in user("inbox", asked["id"])["diff"]
    user.open_gate()
    user.request(job)
    user("approve", asked["id"])
    assert user.ends(job)["spec"]["invariants"] == "$(touch ran)"
    assert list(user.files(job)) == ["brief"]
    assert "$(touch ran)" in user.files(job)["brief"]

    user("rewind", job, 1)
    task.write_text("Something else")
    user("resume", job)
    user("answer", user.request(job)["id"], "no")
    assert user.ends(job)["spec"]["invariants"] == "$(touch ran)"


def test_an_amendment_and_a_retraction_reach_a_working_agent(user):
    task = user.folder / "task.md"
    task.write_text("Paint it blue")
    user.scripted("a", note("assumption", "It is a shed"), shell(user.gate()), shell("touch work"), report())
    job = user.run("a", goal="Paint it red")
    user.step(job, status="running")
    amended = user("amend", job, "--file", task, "--owner", "painter")
    assert (amended["title"], amended["owner"]) == ("Paint it blue", "painter")
    assert user("show", job, "--at", 1)["goal"] == "Paint it red"
    step = amended["notes"][0]["step"]
    assert "assumption" not in [each["kind"] for each in user("retract", job, step)["notes"]]
    assert "is no note" in user.refused("retract", job, step)
    user.open_gate()
    user.ends(job)
    told = "\n".join(user.prompts("a")[1:])
    assert "+Paint it blue" in told
    assert "retracted, so do not rely on it: It is a shed" in told
    assert "Give --file, --owner" in user.refused("amend", job, code=2)
