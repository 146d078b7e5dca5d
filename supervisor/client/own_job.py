"""For an agent: reaching the worker of the job that this process runs in."""

import json
import os
from collections.abc import Mapping, Sequence

from ..protocol.types import Refusal


def inside_a_job() -> bool:
    return bool(os.environ.get("OUTLAST_SOCKET"))


def is_own_job(job: int) -> bool:
    return inside_a_job() and os.environ.get("OUTLAST_JOB") == str(job)


def is_for_supervisor(words: Sequence[str]) -> bool:
    """Whether this command line reads the store, from inside a job on another machine."""
    reads = bool(words) and words[0] in ("show", "trace") and not {"-h", "--help"} & set(words)
    return reads and inside_a_job() and bool(os.environ.get("OUTLAST_WORKER"))


def ask_supervisor(words: Sequence[str]) -> str:
    """Return what that command prints on the supervisor's machine."""
    return call_tool("command", {"words": json.dumps(list(words))})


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
