"""The pinned agent programs, pointed at the scripted model. Each gives (command, extra environment)."""

import json
from pathlib import Path

from .sealed import pinned

DUMMY_KEY = "dummy-key-for-the-scripted-model"


def claude(model, home, subscription=False):
    return [str(pinned("claude"))], {
        "ANTHROPIC_BASE_URL": model.url,
        "CLAUDE_CODE_OAUTH_TOKEN" if subscription else "ANTHROPIC_API_KEY": DUMMY_KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "1",
    }


def codex(model, home, settings=""):
    """`settings` is more TOML for the user's config.toml."""
    config = Path(home, ".codex", "config.toml")
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text(f"""\
model_provider = "scripted"
{settings}

[model_providers.scripted]
name = "scripted"
base_url = "{model.url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 1
""")
    return [str(pinned("codex"))], {"SCRIPTED_KEY": DUMMY_KEY}


def opencode(model, home):
    priced = {"cost": {"input": 3, "output": 15}, "limit": {"context": 200_000, "output": 8000}}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{model.url}/v1", "apiKey": DUMMY_KEY},
        "models": {"first": priced, "second": priced},
    }
    config = {
        "provider": {"scripted": provider},
        "enabled_providers": ["scripted"],
        "model": "scripted/first",
        "permission": {"*": "ask", "task": "deny"},
    }
    return [str(pinned("opencode")), "acp"], {
        "OPENCODE_CONFIG_CONTENT": json.dumps(config),
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
    }
