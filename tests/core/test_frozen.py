from dataclasses import replace

from outlast.supervisor.protocol.commands import Cancel, Kill
from outlast.supervisor.protocol.views import StageView


def test_values_are_equal_by_their_class_and_their_fields():
    stage = StageView("verify", "check")
    assert {stage, StageView(kind="check", name="verify")} == {stage}
    assert stage != replace(stage, kind="agent")
    assert Kill(job=1) != Cancel(job=1)
    assert repr(stage) == "StageView(name='verify', kind='check')"
