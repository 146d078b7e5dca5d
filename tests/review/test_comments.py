"""What an agent is told of comments, what is read out of a reviewer's report, and where a job then goes."""

import pytest
from outlast.supervisor.core import comments, interdiff
from outlast.supervisor.core.change import JobChange
from outlast.supervisor.core.checkpoint import Change, File
from outlast.supervisor.protocol.review import LineComment

FILES = {"a.py": ["one", "two", "three"], "my dir/b.py": ["b"]}


@pytest.mark.parametrize(
    ("report", "found", "rest"),
    [
        ("a.py:2: Wrong.", [("a.py:2", "two", "Wrong.")], ""),
        (
            "Two faults.\n- `a.py:1-2`: X\n2. **./a.py:3** - Y",
            [("a.py:1-2", "one\ntwo", "X"), ("a.py:3", "three", "Y")],
            "Two faults.",
        ),
        (
            "a.py:2: Wrong,\r\n  and slow.\r\nThat is all.",
            [("a.py:2", "two", "Wrong,\nand slow.")],
            "That is all.",
        ),
        ("my dir/b.py:1-9: Past the end.", [("my dir/b.py:1", "b", "Past the end.")], ""),
        ("a.py:4: No such line.", [], "a.py:4: No such line."),
        ("c.py:1: No such file.", [], "c.py:1: No such file."),
        ("It ran at 12:30 today.", [], "It ran at 12:30 today."),
    ],
)
def test_a_finding_that_names_lines_becomes_a_comment_and_no_word_is_lost(report, found, rest):
    picked, left = comments.in_report(report, lambda path: FILES.get(path, []))
    assert ([(each.place, each.code, each.text) for each in picked], left) == (found, rest)


def test_the_agent_gets_each_comment_with_its_place_and_its_code():
    batch = [
        LineComment(path="README.md", first=3, last=4, code="```\nx", text="Unclosed."),
        LineComment(path="a.py", first=7, last=7, code="check()", removed=True, text="Keep this."),
        LineComment(path="b.py", text="Split it."),
    ]
    assert comments.as_feedback(batch, "Nearly.") == (
        "Nearly.\n\n3 comments on the change, with the code as it was read:\n\n"
        "README.md:3-4\n````\n```\nx\n````\nUnclosed.\n\n"
        "a.py:7 (removed lines, by their old numbers)\n```\ncheck()\n```\nKeep this.\n\n"
        "b.py\nSplit it."
    )


BASE, MOVED, A, B = (File(0o100644, blob) for blob in ("base", "moved", "a", "b"))


@pytest.mark.parametrize(
    ("then", "now", "between"),
    [
        ((BASE, A), (BASE, A), None),
        ((BASE, A), (BASE, B), (A, B)),
        (None, (MOVED, B), (MOVED, B)),  # what the base did to the file meanwhile is not the job's
        ((BASE, A), None, (A, BASE)),
        ((None, A), None, (A, None)),
        ((BASE, None), (BASE, B), (None, B)),
    ],
)
def test_the_difference_between_two_changes(then, now, between):
    def change(sides):
        return JobChange("commit", (Change("f", *sides),) if sides else ())

    assert interdiff.between(change(then), change(now)) == list(change(between).files)
