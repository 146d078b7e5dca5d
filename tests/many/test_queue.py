"""The landing queue."""

import random

from ..support.user import report, shell, until
from .conftest import KEEP_BOTH, or_resolving, subjects

# Every file in calls/ must name one in defs/.
CHECK = 'for call in calls/*; do test -e "defs/$(cat $call)" || exit 1; done'


def test_a_job_that_bounces_keeps_its_place_and_shows_what_changed(user):
    user.commit({"list": "start\n"})
    user.plain("a", "echo a >> list")
    user.scripted("b", shell("echo b >> list"), report())
    user.plain("c", "echo c > c")
    user.plain("idle", "outlast report pass Nothing to do.")
    first, second, third = (user.run(name, goal=f"Add {name}") for name in "abc")
    after = user.run("c", "--after", second, goal="Nothing new")
    for job in (first, second, third):
        user.ends(job)
    user("cancel", after)
    user.scripted("b", shell(f"{user.gate()}; {KEEP_BOTH}"), report())

    done = user.attempt("land", first, second, third)
    assert done.returncode == 1
    assert "conflicts in list" in done.stderr
    assert subjects(user) == ["Add a", "Add c"]
    assert user.show(second)["queue_place"] == 1
    assert "Add a" in until(lambda: user.prompts("b")[1:])[0]

    user.open_gate()
    request = user.request(second)
    diff = user("inbox", request["id"])["diff"]
    assert "-<<<<<<<" in diff
    assert "+a" not in diff
    assert subjects(user) == ["Add a", "Add c"]
    user("approve", request["id"])
    assert user.ends(second)["landed"]
    assert (user.repo / "list").read_text() == "start\nb\na\n"

    # A job with nothing to land leaves the queue, and a landing that is refused waits for a person.
    idle = user.run("idle")
    user("land", idle, "--queue")
    assert user.ends(idle).items() >= {"landed": None, "queue_place": None}.items()
    (user.repo / "d").write_text("mine\n")
    user.plain("d", f"{user.gate('d')}; echo d > d")
    job = user.run("d")
    assert user("land", job, "--queue")[0]["landed"] is None
    user.open_gate("d")
    request = user.request(job)
    assert (user.repo / "d").read_text() == "mine\n"
    user("reject", request["id"])
    assert user.ends(job).items() >= {"landed": None, "queue_place": None}.items()


def test_twenty_jobs_land_on_a_green_main_through_kills(user):
    user.commit({"one": "start\n", "two": "start\n", "defs/old": "", "calls/first": "old\n"})
    user.configure(checks=[CHECK], max_parallel=4)
    mend = "test -e defs/old || for call in calls/*; do echo new > $call; done"
    scripts = [f"echo {n} > file{n}" for n in range(14)]
    scripts += [
        or_resolving(f"grep -q {n} {file} || echo {n} >> {file}") for n, file in enumerate(["one", "two"] * 2)
    ]
    scripts += [f"touch defs/new; rm -f defs/old; {mend}", f"test -e calls/b || echo old > calls/b; {mend}"]
    chance = random.Random()
    chance.shuffle(scripts)
    for n, script in enumerate(scripts):
        user.plain(f"a{n}", f"{script}; outlast report pass Done.")
    jobs = [user.run(f"a{n}", goal=f"Job {n}") for n in range(20)]

    def state():
        with user.client.snapshot() as snapshot:
            views = snapshot.jobs(results=False)
        assert not [view for view in views if view.status in ("blocked", "waiting_on_input")], user.text("ls")
        return sum(view.step for view in views), all(
            view.landed and view.status == "completed" for view in views
        )

    user("land", *jobs, "--queue", "--yes")
    kills = 0
    while not state()[1]:
        moment = state()[0] + chance.randint(10, 45)
        if not until(lambda moment=moment: (now := state()) and (now[0] >= moment or now[1]) and now)[1]:
            user.crash()
            kills += 1
            user("resume", "--all")

    assert kills >= 2
    assert sorted(subjects(user)) == sorted(f"Job {n}" for n in range(20))
    bounced = [job for job in jobs if len([a for a in user.show(job)["attempts"] if a["agent"]]) > 1]
    assert len(bounced) >= 3
    assert [set((user.repo / name).read_text().split()) for name in ("one", "two")] == [
        {"start", "0", "2"},
        {"start", "1", "3"},
    ]
    for commit in user.git("rev-list", "main", "--", "calls", "defs").split():
        files = user.git("ls-tree", "-r", "--name-only", commit).split()
        calls = [user.git("show", f"{commit}:{path}") for path in files if path.startswith("calls/")]
        assert all(f"defs/{name}" in files for name in calls), commit
    assert user.git("status", "--porcelain") == ""
