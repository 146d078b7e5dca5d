"""What the supervisor makes of a command before any job sees it."""

import json
from dataclasses import MISSING, fields

import pytest
from outlast.supervisor.protocol import commands as c
from outlast.supervisor.protocol.types import Refusal
from outlast.supervisor.service.receiving import decode, require_sender

CALLER = c.Caller(user="ann", env={"PATH": "/bin"})


def sent(verb, **given):
    return json.dumps({"verb": verb, "fields": given, "caller": {"user": "ann", "env": {}}}).encode()


def example(kind):
    values = {int: 1, str: "text", tuple[int, ...]: (1, 2)}
    required = [field for field in fields(kind) if field.default is MISSING]
    return kind(**{field.name: values.get(field.type, "spec") for field in required})


@pytest.mark.parametrize("kind", c.VERBS.values())
def test_every_command_arrives_as_it_was_sent(kind):
    assert decode(c.encode(example(kind), CALLER)) == (example(kind), CALLER)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (sent("swap", job=1, agnet="codex"), "`swap` cannot take its field `agnet`"),
        (sent("swap", job=1), "`agent`: Field required"),
        (sent("kill", job=1, at=3), "`kill` cannot take its field `at`"),
        (sent("kill", job="one"), "`job`: Input should be a valid integer"),
        (sent("label", job=1, origin="luck"), "`origin`"),
        (sent("swop", job=1), "no command 'swop'"),
    ],
)
def test_a_misspelt_command_is_refused(line, message):
    with pytest.raises(Refusal, match=message):
        decode(line)


@pytest.mark.parametrize("kind", c.VERBS.values())
def test_an_agent_may_send_only_what_reading_needs(kind):
    require_sender(example(kind), None)
    for inside in (1, 2):  # the job that the command is about, and another
        if kind in (c.Ping, c.RecordEdits):
            require_sender(example(kind), inside)
        else:
            with pytest.raises(Refusal, match="is for people"):
                require_sender(example(kind), inside)
