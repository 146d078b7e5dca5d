"""Every operation that the harness kills, by name."""

from .bundles import Export, Import
from .finishing import Land, PullRequest, Remove, Revert, Sync
from .many_jobs import After, Queue, Split
from .working import Drop, Fork, Git, Pool, Rewind, Run, Swap

_ON_ONE_JOB = (
    Run,
    Git,
    Pool,
    Swap,
    Rewind,
    Fork,
    Drop,
    Sync,
    Land,
    Revert,
    Remove,
    PullRequest,
    Export,
    Import,
)
OPERATIONS = {operation.name: operation for operation in (*_ON_ONE_JOB, After, Split, Queue)}
