"""What users have stored opens in every later release."""

import gzip
import json
import re
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from outlast.supervisor.core import steps
from outlast.supervisor.store import jobs, rebuild, schema, verify
from outlast.supervisor.store.reader import Reader

from ..support.plans import plan
from ..support.user import report, shell
from .formats.make import FOLDER, PACKS

SAMPLES = sorted(Path(__file__).with_name("formats").glob("[0-9]*"))


def holds(now, then):
    """Equal, but for fields that have been added since, and for the `r` that a request's id has gained."""
    if isinstance(then, dict) and "about" in then and isinstance(then["id"], int):
        then = then | {"id": f"r{then['id']}"}
    if isinstance(then, dict) and then.get("status") == "waiting_on_input":
        then = then | {"reason": re.sub(r"(Request|approve|reject) (?=\d)", r"\1 r", then["reason"])}
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def open_sample(user, sample):
    """Give the user a stored sample, and check that clients see what they saw then. Returns that."""

    def read(name):
        return (
            gzip.decompress((sample / f"{name}.gz").read_bytes()).decode().replace(FOLDER, str(user.folder))
        )

    with closing(sqlite3.connect(user.home.database)) as db:
        db.executescript(read("outlast.sql"))
    user.git("fetch", "--update-head-ok", str(sample / "repo.bundle"), "+refs/*:refs/*")
    for path in sample.glob("*.keep"):
        for part in sample.glob(f"{path.stem}.*"):
            shutil.copy(part, user.repo / PACKS)
    user.git("reset", "--hard")
    views = json.loads(read("views.json"))
    for command, then in views.items():
        assert holds(user(*command.split()), then), command
    assert user("verify")["ok"]
    return views


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_a_stored_sample_opens_whole_and_its_job_goes_on(user, sample):
    views = open_sample(user, sample)
    user.scripted("b", {"expect": "Café."}, shell("git diff --cached --name-only > staged"), report())
    user("swap", 1, "b")
    user.ends(1)
    assert user.files(1) == {"carried": "uncommitted\n", "one": "1\n", "link": "1\n", "staged": "one\n"}
    for request in views.get("inbox", []):
        user("approve", request["id"])
        assert [effect["state"] for effect in user.ends(request["job"])["effects"]] == ["done"]
    assert user.run("b") == 1 + sum(command.startswith("diff") for command in views)


def test_a_newer_format_is_refused_and_left_alone(user):
    user.plain("a", "touch a")
    with closing(sqlite3.connect(user.home.database)) as db:
        db.execute(f"PRAGMA user_version = {schema.FORMAT + 1}")
    before = user.home.database.read_bytes()
    for command in (["ls"], ["run", "Work"], ["serve"]):
        assert "newer Outlast" in user.refused(*command)
    assert user.home.database.read_bytes() == before
    user.home.database.write_text("This is no database, whatever its name says.")
    assert "Put a backup in its place" in user.refused("ls")
    user.home.database.unlink()


def test_a_migration_is_backed_up_first_and_is_all_or_nothing(tmp_path):
    path, step = tmp_path / "outlast.db", tmp_path / "next.sql"

    def state(path):
        with closing(sqlite3.connect(path)) as db:
            return db.execute("PRAGMA user_version").fetchone()[0], db.execute(
                "SELECT id FROM blobs"
            ).fetchall()

    schema.migrate(path)
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("INSERT INTO blobs VALUES ('old', x'')")
        step.write_text("UPDATE blobs SET id = 'new'; SELECT no_such_function();")
        with pytest.raises(sqlite3.OperationalError):
            schema.migrate(path, [*schema.MIGRATIONS, step])
        assert state(path) == (schema.FORMAT, [("old",)])
        step.write_text("UPDATE blobs SET id = 'new';")
        schema.migrate(path, [*schema.MIGRATIONS, step])
    assert state(path) == (schema.FORMAT + 1, [("new",)])
    assert state(tmp_path / f"outlast.format-{schema.FORMAT}.db") == (schema.FORMAT, [("old",)])


def test_a_migration_rebuilds_what_is_derived_or_does_not_count(write, tmp_path, monkeypatch):
    path, _ = write(plan(), [steps.notice(str(n)) for n in range(600)])
    step = tmp_path / "next.sql"
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.row_factory = sqlite3.Row
        db.execute("UPDATE sqlite_sequence SET seq = 9")
        (jobs_table,) = db.execute("SELECT sql FROM sqlite_master WHERE name = 'jobs'").fetchone()
        step.write_text(
            f"DROP TABLE jobs; {jobs_table}; UPDATE snapshots SET state = ''; UPDATE steps SET title = '';"
        )
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(rebuild, "project", lambda *_: signal.raise_signal(signal.SIGINT))
            schema.migrate(path, [*schema.MIGRATIONS, step])
        assert (schema.format_of(db, path), verify.problems(Reader(db))) == (schema.FORMAT, [])

        db.execute("INSERT INTO events VALUES (2, 1, 0, NULL, 0, 'damaged')")
        schema.migrate(path, [*schema.MIGRATIONS, step])
        assert verify.problems(Reader(db)) == ["Job 2: event 1, or a snapshot beside it, cannot be read"]
        assert db.execute("SELECT count(*) FROM snapshots").fetchone()[0] == 1
        assert jobs.last_id(Reader(db)) == 9


def test_a_removed_forks_effects_outlive_a_migration(write, tmp_path):
    path, job = write(plan(), [])
    (step := tmp_path / "next.sql").touch()
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        columns = "job, key, turn, ledger, step, command, rule"
        db.execute(f"INSERT INTO effects ({columns}) VALUES (5, 'deploy', 1, ?, 3, '', '')", (job.ledger,))
        schema.migrate(path, [*schema.MIGRATIONS, step])
        assert db.execute("SELECT job, key FROM effects").fetchall() == [(5, "deploy")]
