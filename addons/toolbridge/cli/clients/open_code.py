"""OpenCode, which is given a provider named `toolbridge` with the routes' models."""

import json
import os
from collections.abc import Sequence

from toolbridge.cli.clients import names, notes
from toolbridge.cli.clients.access import Access, Launch
from toolbridge.cli.clients.given import read_settings, table, value_of
from toolbridge.cli.clients.sdks import sdk_variables
from toolbridge.cli.preflight import Needs
from toolbridge.model.json import Json

_PROVIDER = "toolbridge"
_SETTINGS = "OPENCODE_CONFIG_CONTENT"  # merged over its files
_LONGEST_REPLY = 32_000  # tokens, which is its own limit
_REPLY_SHARE = 8  # it keeps room for a whole reply, so a reply may fill only this fraction of the window


def opencode(access: Access, arguments: Sequence[str] = ()) -> Launch:
    """Set up OpenCode to start with the routes' first model, or with the one that the user named."""
    launch = Launch(sdk_variables(access), needs=Needs(tools=True))
    offered = names.choices(access.router)
    provider, _, named = (value_of(arguments, "--model", "-m") or "").partition("/")
    if provider == _PROVIDER:
        offered = list(dict.fromkeys([named, *offered]))
    elif provider not in ("", "openai", "anthropic"):  # those two follow the SDKs' variables
        launch.notes.append(f'OpenCode\'s provider "{provider}" is not the bridge. Write --model {_PROVIDER}/MODEL.')
    if not offered:
        launch.notes.append(f"the routes name no model. Choose one with --model {_PROVIDER}/MODEL.")
        return launch

    theirs = read_settings(json.loads, os.environ.get(_SETTINGS) or "{}")
    ours = {
        "name": _PROVIDER,
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{access.url}/v1", "apiKey": "{env:OPENAI_API_KEY}"},
        "models": {name: _model(access, name) for name in offered},
    }
    settings = {"model": f"{_PROVIDER}/{offered[0]}", "provider": table(theirs, "provider") | {_PROVIDER: ours}}
    launch.env[_SETTINGS] = json.dumps(theirs | settings)
    if provider in ("", _PROVIDER):
        route = notes.starting_route(access, offered[0], launch)
        launch.notes += notes.unknown_window(route) if route else []
    return launch


def _model(access: Access, name: str) -> Json:
    """A model's entry. Images are declared for all, since the bridge stands in for a model that takes none."""
    entry = {
        "name": names.label(access.router, name),
        "attachment": True,
        "modalities": {"input": ["text", "image", "pdf"], "output": ["text"]},
    }
    route = access.find(name)
    window = notes.window_of(route) if route else None
    if window:
        entry["limit"] = {"context": window, "output": min(window // _REPLY_SHARE, _LONGEST_REPLY)}
    return entry
