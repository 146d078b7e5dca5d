import shutil
from contextlib import closing

import pytest

from ..support import sealed
from ..support.user import until
from .control_plane import EXAMPLES, PROGRAMS, ControlPlane


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory, programs):
    if not PROGRAMS.exists():
        pytest.skip("Kubernetes is not installed: `make test-cluster` installs it, with micromamba")
    folder = tmp_path_factory.mktemp("cluster")
    with closing(ControlPlane(folder, sealed.environment(folder / "home", programs))) as plane:
        plane.start()
        yield plane


@pytest.fixture
def cluster(control_plane, user):
    """The pool `cluster`, with the documented template, for a developer who has only the documented role."""
    (tools := user.folder / "kubectl").mkdir()
    (tools / "kubectl").symlink_to(PROGRAMS / "kubectl")
    user.env["PATH"] = f"{tools}:{user.env['PATH']}"
    user.env["KUBECONFIG"] = str(control_plane.kubeconfig(user.folder / "kubeconfig", "developer"))
    shutil.copy(EXAMPLES / "pod.yaml", user.home.config.parent)
    user.configure(workers={"cluster": {"kubernetes": {"pod": "pod.yaml"}}})
    control_plane.make_room(3)
    yield control_plane
    user.client.shut_down()
    control_plane.delete_all()
    until(lambda: not control_plane.pods(), "the pods to go")
