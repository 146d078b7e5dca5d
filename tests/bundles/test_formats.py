"""A bundle of any earlier release is imported, and its job goes on."""

import json
import re
import zlib
from pathlib import Path

import pytest
from outlast.supervisor.bundle.container import VERSION

from .elsewhere import Forgery, clone

SAMPLES = Path(__file__).with_name("formats")
# The types of event that came with format 2, less `checkpoints_freed`, after which a job cannot be exported.
NEW_EVENTS = {
    *(
        "part_proposed",
        "part_withdrawn",
        "part_started",
        "queue_updated",
        "doubts_told",
        "tracked",
        "reviewed",
    ),
    *("message_proposed", "workflow_amended", "fallback_amended", "host_chosen", "room_wanted"),
    *("sandbox_chosen", "checkout_moved"),
}


@pytest.mark.parametrize("version", range(1, VERSION + 1))
@pytest.mark.slow
def test_the_stored_sample_is_imported(version, tmp_path, env):
    sample = SAMPLES / str(version)
    user = clone(tmp_path / "other", env, sample / "repo.bundle")
    job = user("import", sample / "job.bundle", "--yes")
    assert (job["status"], job["stage"], job["notes"][0]["text"]) == ("paused", "sign", "Café.")
    assert [(effect["key"], effect["state"]) for effect in job["effects"]] == [("announce", "done")]
    assert user.files(1) == {"one": "1\n", "link": "1\n", "two": "2\n"}
    assert "\n999\n" in user.text("trace", 1, user.steps(1, kind="tool")[-1]["step"])
    user("rewind", 1, user.steps(1, kind="tool")[0]["step"])
    assert user.git("status", "--short", cwd=user.worktree(1)) == "A  one\n?? link"
    user.leave()


@pytest.mark.slow
def test_the_sample_with_each_new_event_is_imported_whole_and_lands(tmp_path, env):
    sample = SAMPLES / "2/eventful"
    assert {event["type"] for event in Forgery((sample / "job.bundle").read_bytes()).events} >= NEW_EVENTS
    user = clone(tmp_path / "other", env, sample / "repo.bundle")
    user.identify()
    job = user("import", sample / "job.bundle", "--yes")
    then, steps = json.loads((sample / "steps.json").read_text()), user.steps(1)
    assert [[step["kind"], step["status"], step["files"]] for step in steps[: len(then)]] == then
    assert [step["files"] for step in steps if step["title"].startswith("drop")] == [["more2"]]
    assert any("Why this?" in note["text"] for note in job["notes"])
    # Its parts, its pool and its place in the queue were the other store's.
    assert (job["status"], job["parts"], job["on"], job["queue_place"]) == ("paused", [], "local", None)
    user("land", 1, "--local", "--yes")
    assert user.git("show", "--format=%s", "--name-only").split("\n") == [
        *("Add the café", ""),
        *("file1", "file2", "file3", "more1", "more3"),
    ]
    user.leave()


@pytest.mark.parametrize("sample", sorted(SAMPLES.rglob("job.bundle")), ids=lambda path: path.parent.name)
def test_no_sample_names_the_machine_that_made_it(sample):
    bundle = Forgery(sample.read_bytes())
    texts = [json.dumps([bundle.about, bundle.events]).encode(), *map(zlib.decompress, bundle.blobs.values())]
    assert set(re.findall(rb"(?<![\w/.:-])/([a-z]+)/", b"\n".join(texts))) <= {b"example", b"dev"}
