"""A few small edits are scanned on the worker's own loop, which the scan must then never wait for."""

from outlast.supervisor.worker.recorder import BLOB_BATCH
from outlast.supervisor.workspace.scan import QUICK_SIZE

from ..support.user import report, shell


def test_small_edits_that_fill_more_than_a_batch_are_recorded(user):
    names = [f"f{number}" for number in range(BLOB_BATCH // QUICK_SIZE + 1)]
    fill = "; ".join(f"yes {name} | head -c {QUICK_SIZE} > {name}" for name in names)
    user.scripted("a", shell(f"touch {' '.join(names)}"), shell(fill), report())
    job = user.run("a")
    user.ends(job)
    assert [step["files"] for step in user.steps(job, tool="shell")] == [names, names]
