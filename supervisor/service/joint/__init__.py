"""What a job does together with other jobs. Each action gives the jobs that it must wait for, if any."""

from ...core import policy
from ..jobs import JointAction
from . import dependencies, landing_queue, parts

JOINT_ACTIONS: dict[policy.JointAction, JointAction] = {
    "await_jobs": dependencies.await_jobs,
    "start_parts": parts.start_next,
    "join_line": landing_queue.join_line,
    "await_turn": landing_queue.await_turn,
    "read_issue": landing_queue.read_issue,
}
