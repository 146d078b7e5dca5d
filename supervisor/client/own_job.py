"""For an agent: reaching the worker of the job that this process runs in."""

import os
from collections.abc import Mapping

from ..protocol.types import Refusal


def inside_a_job() -> bool:
    return bool(os.environ.get("OUTLAST_SOCKET"))


def is_own_job(job: int) -> bool:
    return inside_a_job() and os.environ.get("OUTLAST_JOB") == str(job)


def call_tool(tool: str, arguments: Mapping[str, object]) -> str:
    """Use one of the agent's MCP tools, and return its answer. This process must be inside a job."""
    from ..worker import relay

    try:
        return relay.call_tool(os.environ["OUTLAST_SOCKET"], tool, arguments)
    except ValueError as refusal:
        raise Refusal(str(refusal)) from None
    except OSError as error:
        raise Refusal(
            f"Cannot reach this job's worker ({error}). In a sandbox, use the MCP tool `{tool}`."
        ) from None
