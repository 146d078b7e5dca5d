"""The question before an approval that holds for every job of a repository."""

from ....supervisor.protocol.views import RequestView
from ...present.wording import line
from ..sender import CommandSender, Submission
from .fields import prose
from .frame import Confirm


def for_repository(sender: CommandSender, request: RequestView, approve: Submission) -> Confirm:
    verb = "do" if request.about == "write" else "run"
    effect = f"Every job in this repository may then {verb} this without asking: {line(request.text, 400)}"
    return Confirm(sender, "Approve for the repository", [prose(effect)], lambda _: approve)
