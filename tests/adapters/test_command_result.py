import pytest
from outlast.adapters.acp.tool_call import ToolCall
from outlast.adapters.profile import Profile, built_in

TIMED_OUT = "Command was automatically cancelled because it exceeded the timeout."


@pytest.mark.parametrize(
    ("text", "output", "failed"),
    [
        ("Output: a\nb\nProcess Group PGID: 7", "a\nb", False),
        ("Output: (empty)\nBackground PIDs: 8, 9\nProcess Group PGID: 7", "", False),
        ("Output: Exit Code: 1\nwas expected\nProcess Group PGID: 7", "Exit Code: 1\nwas expected", False),
        ("Output: a\nExit Code: 3\nProcess Group PGID: 7", "a\nExit Code: 3", True),
        ("Output: (empty)\nSignal: 9\nProcess Group PGID: 7", "Signal: 9", True),
        (TIMED_OUT, TIMED_OUT, True),
        ("Command moved to background (PID: 7).", "Command moved to background (PID: 7).", False),
    ],
)
def test_how_a_command_of_geminis_ended_is_read_from_its_text(text, output, failed):
    call = ToolCall("1", None, Profile(**built_in()["gemini"]))
    content = [{"type": "content", "content": {"type": "text", "text": text}}]
    call.merge({"kind": "execute", "status": "completed", "content": content})
    assert (call.output(), call.failed()) == (output, failed)
