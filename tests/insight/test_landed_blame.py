"""`blame PATH:LINE` in the checkout, with no job named."""

from ..support.user import report, shell

COMMIT = "git add -A; git -c user.name=a -c user.email=a@example.invalid commit -qm"


def test_a_line_in_the_checkout_leads_to_the_job_and_the_step_that_wrote_it(user):
    user.identify()
    user.commit({"src/é.py": "same\nmine\n"})
    user.scripted(
        "one",
        shell(f"echo first >> src/é.py; {COMMIT} One"),
        shell(f"echo same >> src/é.py; {COMMIT} Two"),
        report(),
    )
    user.scripted("two", shell("echo second >> src/é.py"), report())
    user.ends(user.run("one"))
    user("land", 1, "--keep-commits")
    user.ends(user.run("two"))
    assert user("blame", "src/é.py:5", cwd=user.worktree(2))["job"] == 2
    user("land", 2)
    user.git("mv", "src/é.py", "src/moved.py")
    user.commit({"src/moved.py": "above\nsame\nmine\nfirst\nsame\nsecond\n"})
    with (user.repo / "src/moved.py").open("a") as file:
        file.write("draft\n")

    def blame(line):
        found = user("blame", f"moved.py:{line}", cwd=user.repo / "src")
        return found["job"], found["agent"], found["title"].split()[1]

    assert [blame(line) for line in (4, 5, 6)] == [
        (1, "one", "first"),
        (1, "one", "same"),
        (2, "two", "second"),
    ]
    for place, why in [(":1", "No job"), (":2", "No job"), (":7", "not committed"), ("", "Give a line")]:
        assert why in user.refused("blame", f"src/moved.py{place}")
