import gc
import os
import signal
from functools import partial

import pytest
from hypothesis import HealthCheck, settings
from outlast.supervisor.system import python

pytest.register_assert_rewrite("tests.support")

from .support import agents, sealed, warm  # noqa: E402
from .support.cart import BUGGY, TEST  # noqa: E402
from .support.model import Model  # noqa: E402
from .support.user import PROGRAM, User  # noqa: E402

sealed.leave_network()
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell ignores it for what it starts with `&`

END_TO_END_FIXTURES = {"user", "bench"}  # they start a supervisor or an agent, which takes seconds
# One of these at the end of a run would leave the other cores idle.
LONGEST = ("tests/core/test_invariants.py", "tests/workspace/test_property.py")
REAL_STARTS = (
    "tests/test_story.py",
    "tests/day/test_walkthrough.py",
    "tests/jobs/test_warm_workers.py",
)

# OUTLAST_EXAMPLES=N makes every property test long.
settings.register_profile(
    "outlast",
    max_examples=int(os.environ.get("OUTLAST_EXAMPLES", "25")),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("outlast")


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    """Mark every end-to-end test `slow`, unless it is marked `quick`, and put the longest first."""
    for item in items:
        if END_TO_END_FIXTURES & set(item.fixturenames) and not item.get_closest_marker("quick"):
            item.add_marker("slow")
    items.sort(key=lambda item: not item.nodeid.startswith(LONGEST))


def pytest_collection_finish():
    gc.freeze()  # or each collection of garbage goes through every test and module again


def pytest_xdist_auto_num_workers():
    """Run two tests on each core, because many spend their time waiting."""
    return min(2 * (os.cpu_count() or 1), 8)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"In CI a skip is a failure: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    return sealed.link_programs(tmp_path_factory.mktemp("programs"))


@pytest.fixture(scope="session")
def warm_process():
    with warm.serving() as address:
        yield address


@pytest.fixture(autouse=True)
def warm_starts(request):
    """A slow test's commands and supervisors are forked. The quick tests and the story start the real program."""
    with pytest.MonkeyPatch.context() as patch:
        if request.node.get_closest_marker("slow") and not request.node.nodeid.startswith(REAL_STARTS):
            address = request.getfixturevalue("warm_process")
            patch.setattr(User, "program", warm.stub(address, "ui.cli", [PROGRAM]))
            patch.setattr(python, "command", partial(warm.python_command, address))
        yield


@pytest.fixture
def env(tmp_path, programs):
    return sealed.environment(tmp_path / "home", programs)


@pytest.fixture
def user(tmp_path, env):
    user = User(tmp_path, env)
    yield user
    user.leave()


@pytest.fixture
def model(user):
    """Both programs are found on the PATH under their own names, with the built-in profiles."""
    programs = user.folder / "bin"
    programs.mkdir()
    user.env["PATH"] = f"{programs}:{user.env['PATH']}"
    user.commit({"cart.py": BUGGY, "test_cart.py": TEST, "CLAUDE.md": "Prices are whole cents.\n"})
    with Model() as model:
        for name, (command, env) in {
            "claude": agents.claude(model, user.env["HOME"], subscription=True),
            "codex": agents.codex(model, user.env["HOME"]),
        }.items():
            (programs / name).symlink_to(command[0])
            user.env |= env
        yield model
