"""On the macOS path, a call that only reads does not wait for a scan. Nothing may be lost or misplaced for that."""

from benchmarks import agent

from ..support.user import shell


def test_an_edit_by_hand_is_recorded_after_reads_with_no_further_call(user):
    user.env["OUTLAST_PORTABLE"] = "1"
    reads = {
        "calls": 3,
        "reads": 10,
        "files": ["README"],
        "output": "",
        "into": str(user.folder),
        "gate": "go",
    }
    agent.install(user, "a", shell("touch one"), reads, {"sleep": 3600})
    job = user.run("a")
    user.step(job, files=["one"], status="ok")
    (user.worktree(job) / "mine").touch()
    user.open_gate("go")
    assert user.step(job, files=["mine"])["step"] >= user.steps(job, tool="read")[0]["step"]
