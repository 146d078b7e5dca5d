"""`limits.daily_usd`, with the real Claude Code, which reports what each reply costs."""

import json
import time

from ..support import model as m
from ..support.user import report, shell, until

NEAR_NOON = {"TZ": f"AAA{time.gmtime().tm_hour - 12}"}


def test_one_budget_stops_all_agents_until_it_is_raised(user, model):
    told = user.folder / "told"
    user.env |= NEAR_NOON  # so that the day does not turn under the test
    user.configure(limits={"daily_usd": 0.000001}, notify=f"cat >> {told}")
    user.scripted("free", shell(user.gate()), shell("touch later"), report())
    user.plain("plain", "touch done")

    def waits(job):
        until(lambda: user.show(job)["status"] == "waiting")
        assert "limits.daily_usd" in user.show(job)["reason"]

    bystander = user.run("free")
    user.step(bystander, title=user.gate())
    model.play("claude", m.shell("touch first"), m.shell("touch second"))
    spender = user.run("claude")
    waits(spender)
    assert "second" not in user.files(spender)
    user.open_gate()
    waits(bystander)
    assert user.steps(bystander, title=user.gate(), status="ok") and "later" not in user.files(bystander)

    spent = user("status")["spent_usd"]
    assert spent == user.show(spender)["cost_usd"] > 0
    user("fork", spender)
    waits(3)
    for job in (spender, 3):
        user("rm", job, "--yes")
    user.crash()
    late = user.run("plain")
    waits(late)
    user("resume", bystander)
    assert (user("status")["spent_usd"], user("status")["daily_usd"]) == (spent, 0.000001)
    assert "done" not in user.files(late)

    user.configure(limits={"daily_usd": 100})
    user.ends(late)
    user.ends(bystander)
    assert "later" in user.files(bystander)
    user.client.shut_down()
    assert [json.loads(line)["event"] for line in told.read_text().splitlines()].count("budget") == 1


def test_a_repository_cannot_set_the_budget(user):
    (user.repo / ".outlast.toml").write_text("[limits]\ndaily_usd = 1000\n")
    assert "`limits.daily_usd` is not one repository's" in user.refused("trust", "--yes")
