import pytest

# For a plain agent: keep both sides of each conflict.
KEEP_BOTH = "for f in $(grep -l '^<<<<<<<' *); do sed -i.old -E '/^(<{7}|={7}|>{7})/d' $f; rm $f.old; done"
HAS_CONFLICT = "grep -qs '^<<<<<<<' *"


def or_resolving(script):
    return f"if {HAS_CONFLICT}; then {KEEP_BOTH}; else {script}; fi; echo Done."


def changed(user, job):
    with user.client.snapshot() as snapshot:
        return [each.path for each in snapshot.work(job, snapshot.latest_step(job))]


def subjects(user):
    """Of main's commits, oldest first, less those that set the scene."""
    return [each for each in user.git("log", "--reverse", "--format=%s").splitlines() if each != "Add files"]


@pytest.fixture
def user(user):
    user.identify()
    return user
