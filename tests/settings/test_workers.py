import pytest
from outlast.supervisor.protocol.types import Refusal
from outlast.supervisor.settings import config
from outlast.supervisor.system.home import Home


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("slots = 2", "needs exactly one of"),
        ('hosts = ["a"]\ncommand = ["ssh"]', "needs exactly one of"),
        ('command = ["ssh"]\nslots = 2', "go with `hosts` or `kubernetes`"),
        ("hosts = []", "at least 1"),
        ('hosts = ["a", "a"]', "twice"),
        ('hosts = ["a, b"]', "no name for ssh"),
        ('hosts = ["-oProxyCommand=x"]', "no name for ssh"),
        ('host = ["a"]', "The nearest valid one is `hosts`"),
        ('kubernetes = { namespace = "a" }', "`workers.w.kubernetes.pod` is missing"),
        ('kubernetes = { pod = "p", namspace = "a" }', "The nearest valid one is `namespace`"),
    ],
)
def test_a_wrong_pool_is_explained(tmp_path, table, said):
    home = Home.at(tmp_path)
    home.config.write_text(f"[workers.w]\n{table}\n")
    with pytest.raises(Refusal, match=said):
        config.load(home)
