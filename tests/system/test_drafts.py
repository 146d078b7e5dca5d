from outlast.supervisor.client import drafts
from outlast.supervisor.client.client import Client
from outlast.supervisor.system.home import Home


def test_a_draft_is_stored_masked_and_still_loses_what_was_sent(tmp_path):
    client = Client(Home.at(tmp_path), {"NPM_TOKEN": "Qz7Lm2Vx9Rt4"})
    drafts.save(client, "new", "Use Qz7Lm2Vx9Rt4. And then")
    assert (client.home.drafts / "new.md").read_text() == "Use [masked $NPM_TOKEN]. And then"
    drafts.remove_sent(client, "new", "Use Qz7Lm2Vx9Rt4. ")
    assert drafts.load(client, "new") == "And then"
