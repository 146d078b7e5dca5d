"""Jobs in pods. The control plane and kubectl are real, and node.py stands in for the node."""

import json
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from outlast.supervisor.protocol.commands import Run

from ..crash.killer import Killer
from ..remote.devbox import Farm
from ..support.user import report, shell, until
from .api import NAMESPACE, PODS


def reason(user, job):
    return user.show(job)["reason"] or ""


def test_a_job_waits_for_room_keeps_one_pod_for_all_its_stages_and_leaves_nothing_there(user, cluster):
    user.identify()
    user.commit({".gitignore": "built\nnotes.txt\n"})
    log = f"echo $WHERE >> {user.folder}/log"
    user.configure(
        setup=f"touch built; {log}", teardown=f"echo teardown ${{WHERE:-here}} >> {user.folder}/log"
    )
    user.scripted("a", shell(f"echo $LOGIN > login; echo Mine > notes.txt; {log}; {user.gate()}"), report())
    cluster.make_room(0)
    job = user.run("a", "--on", "cluster", "--check", f"test -e built && {log}")
    until(lambda: "Insufficient cpu" in reason(user, job), "the scheduler's reason")
    assert user.show(job)["status"] == "waiting"
    ((name, pod),) = cluster.pods().items()
    assert (pod["spec"]["activeDeadlineSeconds"], pod["metadata"]["labels"]["outlast/job"]) == (
        86400,
        str(job),
    )

    cluster.make_room(1)
    user.step(job, status="running", kind="tool")
    kubeconfig = user.folder / "kubeconfig"
    kubeconfig.write_text(json.dumps(json.loads(kubeconfig.read_text()) | {"current-context": "elsewhere"}))
    user.open_gate()
    user.ends(job)
    user.step(job, title=f"deleted the pod {name}")
    until(lambda: not cluster.pods(), "the pod to go")
    assert (user.folder / "log").read_text().splitlines() == [name, name, name, f"teardown {name}"]
    with tarfile.open(*user.home.state.glob("jobs/*/aside/*.tar")) as archive:
        assert archive.extractfile("worktree/notes.txt").read() == b"Mine\n"
    assert "cluster" not in user.attempt("land", job, "--yes").stderr.replace(str(user.folder), "")
    assert (user.repo / "login").read_text() == "from the secret\n"


def test_what_cannot_work_blocks_the_job_and_a_full_quota_only_makes_it_wait(user, cluster):
    user.plain("a", "touch done")
    template = user.home.config.with_name("pod.yaml")
    good = template.read_text()

    def blocked_by(text):
        template.write_text(text)
        user("resume", job)
        return user.ends(job, "blocked")["reason"]

    template.unlink()
    job = user.run("a", "--on", "cluster")
    assert "Cannot read the pod template" in user.ends(job, "blocked")["reason"]
    assert "Mend the pod template" in blocked_by("spec: [")
    assert "one object of kind Pod" in blocked_by(f"{good}---\n{good}")
    assert "imag" in blocked_by(good.replace("image:", "imag:"))
    assert "Its command must keep running" in blocked_by(good.replace("sleep, infinity", "echo"))
    user.configure(workers={"cluster": {"kubernetes": {"pod": "pod.yaml", "namespace": "default"}}})
    assert "forbidden" in blocked_by(good)
    user.configure(workers={"cluster": {"kubernetes": {"pod": "pod.yaml"}}})

    template.write_bytes(b"\xef\xbb\xbf" + good.replace("\n", "\r\n").encode())
    quota, none = f"{NAMESPACE}/resourcequotas", {"pods": "0"}
    cluster.api.send("POST", quota, {"metadata": {"name": "few"}, "spec": {"hard": none}})
    cluster.api.patch_status(f"{quota}/few", hard=none, used=none)
    try:
        assert "exceeded quota: few" in user("resume", job)["reason"]
    finally:
        cluster.api.send("DELETE", f"{quota}/few")
    user.ends(job)


@pytest.mark.parametrize("point", ["lease.stored", "lease.acquired", "lease.released"])
def test_a_supervisor_that_is_killed_around_a_lease_leaves_no_pod(user, cluster, point):
    user.plain("a", "touch done")
    killer = Killer(user)
    killer.arm(point)
    with ThreadPoolExecutor() as pool:  # the supervisor may freeze before it has answered
        pool.submit(user.attempt, "run", "Work", "--agent", "a", "--on", "cluster")
        until(killer.frozen)
        user.crash()
    user("gc")
    until(lambda: not cluster.pods(), "the pod to go")
    with user.client.read() as reader:
        assert reader.db.execute("SELECT * FROM leases").fetchall() == []


def test_gc_deletes_a_pod_of_ours_that_no_job_holds_and_no_other(user, cluster):
    user.plain("a", "touch done")
    cluster.make_room(0)
    job = user.run("a", "--on", "cluster")
    ((held, pod),) = until(cluster.pods).items()
    for name, labels in {"stray": pod["metadata"]["labels"], "theirs": {"outlast/store": "other"}}.items():
        cluster.api.send("POST", PODS, {"metadata": {"name": name, "labels": labels}, "spec": pod["spec"]})
    assert "Deleted 1 pod that no job held: stray" in user.attempt("gc").stderr
    assert cluster.pods().keys() == {held, "theirs"}
    user("kill", job)
    assert cluster.pods().keys() == {"theirs"}
    user("resume", job)
    user("shutdown")
    assert cluster.pods().keys() == {"theirs"}


def test_twelve_jobs_with_room_for_three_outlast_a_deleted_pod_a_dead_host_and_kill_9(user, cluster):
    """Two more run on a pool of hosts meanwhile."""
    first = shell("test -e first || echo $WHERE > first")
    user.scripted("a", first, shell(user.gate()), shell("echo $WHERE > second"), report())
    with closing(Farm(user)) as farm:
        pods = {"kubernetes": {"pod": "pod.yaml"}, "silence": 10}
        user.configure(max_parallel=1, workers={"cluster": pods, "farm": farm.settings(slots=2, silence=10)})
        run = {"repo": str(user.repo), "base": user.git("rev-parse", "HEAD"), "onto": "main", "subfolder": ""}
        run |= {"goal": "Work", "agent": "a"}
        jobs = [user.client.send(Run(**run, on=on)).jobs[0] for on in ["farm"] * 2 + ["cluster"] * 12]

        def at_gate():
            return [job for job in jobs if user.steps(job, title=user.gate(), status="running")]

        def short_of_room():
            return [job for job in jobs if "Insufficient cpu" in reason(user, job)]

        until(lambda: (len(at_gate()), len(short_of_room())) == (2 + 3, 9), "three pods at work")
        began = at_gate()
        recorded = {job: [step for step in user.steps(job) if step["status"] != "running"] for job in jobs}
        labelled = {
            int(pod["metadata"]["labels"]["outlast/job"]): name for name, pod in cluster.pods().items()
        }
        on_box1 = next(job for job in jobs[:2] if user.steps(job, title="the files are on farm/box1"))

        cluster.delete(labelled[began[2]])
        farm.box1.wire.cut()
        for job in (began[2], on_box1):
            until(lambda job=job: user.show(job)["attempts"][0]["failure"] == "link", "the loss to be seen")
        user.step(on_box1, title="the files are on farm/box2")
        user.crash()
        user.open_gate()
        user("resume", "--all")
        for job in jobs:
            user.ends(job)
        until(lambda: not cluster.pods(), "every pod to go")

    for job in jobs:
        assert user.steps(job)[: len(recorded[job])] == recorded[job]
        assert user.files(job).keys() == {"first", "second"}
    assert user.files(on_box1) == {"first": "box1\n", "second": "box2\n"}
    for job in began[2:]:  # their first step's file came through, from a pod that is gone
        assert user.files(job)["first"] == f"{labelled[job]}\n"
    assert user.files(began[2])["second"] != f"{labelled[began[2]]}\n"
