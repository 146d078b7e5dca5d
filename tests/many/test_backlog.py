"""`run --each`, and races."""

import pytest
from outlast.supervisor.client import backlog
from outlast.supervisor.protocol.types import Refusal


@pytest.mark.parametrize(
    ("saved", "goals"),
    [
        ("- a\n- b\n", ["a", "b"]),
        ("\ufeff* a\r\n\r\n\r\n+ b  \r\n", ["a", "b"]),
        ("1. a\n2) b\n10. c", ["a", "b", "c"]),
        ("# Tasks\n\nSome words.\n\n- a\n## Later\n- b\n\nThe end.\n", ["a", "b"]),
        ("- [ ] a\n- [x] b\n  - under b\n- [X] c\n- [a link](x) d", ["a", "[a link](x) d"]),
        ("- a\n  - one\n\n\t- two\n- b\nruns on\n", ["a\n- one\n\n  - two", "b\nruns on"]),
        ("  - a\n  - b\n", ["a", "b"]),
        ("- a\n  ```\n- in a fence\n  ```\n- b", ["a\n  ```\n- in a fence\n  ```", "b"]),
        ("```\n- no task\n```\n- a", ["a"]),
        ("---\ntags:\n- no task\n---\n- a\n* * *\n-\n<!--\n- b\n-->\n", ["a"]),
    ],
)
def test_a_list_as_people_save_it(tmp_path, saved, goals):
    (tmp_path / "list.md").write_bytes(saved.encode())
    assert [task.goal for task in backlog.read(tmp_path / "list.md")] == goals


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"list.md": "Only words.\n- [x] done"}, "no open item"),
        ({"list.md": "- a\n" * 201}, "200 is the most"),
        ({"README.md": "About these", ".hidden.md": "a"}, "no task file"),
        ({"a.md": "a", "b.md": " \n"}, "b.md is empty"),
    ],
)
def test_a_backlog_that_cannot_be_used(tmp_path, files, cause):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(Refusal, match=cause):
        backlog.read(tmp_path / "list.md" if "list.md" in files else tmp_path)


def test_each_task_file_becomes_a_job_and_a_race_ends_with_one_landing(user):
    tasks = user.folder / "tasks"
    tasks.mkdir()
    for name in ("10.MD", "2.txt"):
        (tasks / name).write_text(f"# Task {name}\n")
    user.plain("a", "echo a > result")
    user.plain("b", "echo b > result")
    made = user("run", "--each", tasks, "--agent", "a", "--wait")
    assert [(job["title"], job["status"]) for job in made] == [
        ("Task 2.txt", "completed"),
        ("Task 10.MD", "completed"),
    ]

    assert "nobody" in user.refused("run", "Race", "--agent", "a", "--agent", "nobody")
    assert len(user("ls")) == 2
    first, second = (job["id"] for job in user("run", "Race", "--agent", "a", "--agent", "b", "--wait"))
    assert first not in [each["job"] for each in user.show(second)["overlaps"]]
    assert f"It races job {first}" in user.refused("land", first, second)
    code, shown = user.typing("y\n", "land", second)
    assert (code, f"still open in job {first}" in shown) == (0, True)
    assert [job["status"] for job in user("ls")] == ["completed", "completed", "cancelled", "completed"]
    assert (user.repo / "result").read_text() == "b\n"
