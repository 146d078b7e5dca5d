"""The places that jobs hold on other machines. They are no part of a history, since one may outlive its job."""

from typing import NamedTuple

from .reader import Reader
from .stored_blobs import Statement


class Lease(NamedTuple):
    """A slot on a host, or else a pod."""

    job: int
    pool: str
    host: str = ""
    pod: str = ""
    # Where the pod is, so that it is found again whatever has become of the configuration.
    context: str = ""
    namespace: str = ""
    kubeconfig: str = ""


def held(reader: Reader) -> list[Lease]:
    return [Lease(*row) for row in reader.db.execute(f"SELECT {', '.join(Lease._fields)} FROM leases")]


def add(lease: Lease) -> Statement:
    return "INSERT INTO leases VALUES (?, ?, ?, ?, ?, ?, ?)", [lease]


def remove(lease: Lease) -> Statement:
    return "DELETE FROM leases WHERE job = ?", [(lease.job,)]


def repositories(reader: Reader) -> list[str]:
    """Every checkout that has a job. Each may have pools of its own."""
    return [repo for (repo,) in reader.db.execute("SELECT DISTINCT repo FROM jobs")]


def of_existing_jobs(reader: Reader) -> list[int]:
    return [job for (job,) in reader.db.execute("SELECT job FROM leases JOIN jobs USING (job)")]
