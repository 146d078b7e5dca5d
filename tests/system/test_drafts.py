import pytest
from outlast.supervisor.client import drafts, review_draft
from outlast.supervisor.client.client import Client
from outlast.supervisor.system.home import Home


@pytest.fixture
def client(tmp_path):
    (tmp_path / "repo/.git").mkdir(parents=True)
    (tmp_path / "repo/src").mkdir()
    (tmp_path / "repo/.env").write_text("SHOP_KEY=Hb3Nw8Ks5Yc1\n")
    return Client(Home.at(tmp_path), {"NPM_TOKEN": "Qz7Lm2Vx9Rt4"})


@pytest.mark.parametrize("folder", ["repo", "repo/src"])
def test_a_draft_is_masked_by_the_environment_and_the_checkouts_env_files(client, tmp_path, folder):
    mask = drafts.mask_for(client, str(tmp_path / folder))
    assert mask("Qz7Lm2Vx9Rt4 or Hb3Nw8Ks5Yc1") == "[masked $NPM_TOKEN] or [masked $SHOP_KEY]"


def test_a_reviews_draft_is_stored_masked(client, tmp_path):
    review_draft.save(client, 1, str(tmp_path / "repo"), review_draft.ReviewDraft(message="Use Hb3Nw8Ks5Yc1"))
    assert review_draft.load(client, 1).message == "Use [masked $SHOP_KEY]"


def test_a_draft_loses_what_was_sent(client):
    drafts.save(client, "new", "Do this. And then")
    drafts.remove_sent(client, "new", "Do this. ")
    assert drafts.load(client, "new") == "And then"
