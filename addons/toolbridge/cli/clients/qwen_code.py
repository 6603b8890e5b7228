"""Qwen Code, which reaches the bridge as it would OpenAI."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from toolbridge.cli.clients import names, notes
from toolbridge.cli.clients.access import Access, Launch
from toolbridge.cli.clients.given import value_of, with_value
from toolbridge.cli.clients.sdks import sdk_variables
from toolbridge.cli.preflight import Needs
from toolbridge.model.json import Json

_MODEL_FLAGS = ("--model", "-m")
_SETTINGS = "QWEN_CODE_SYSTEM_SETTINGS_PATH"  # the only settings that outrank the user's
_SYSTEM_FOLDERS = {"darwin": "/Library/Application Support/QwenCode", "win32": r"C:\ProgramData\qwen-code"}


def qwen(access: Access, arguments: Sequence[str] = ()) -> Launch:
    """Set up Qwen Code to start with the routes' first model, or with the one that the user named."""
    launch = Launch(sdk_variables(access), needs=Needs(tools=True))
    auth_type = value_of(arguments, "--auth-type")
    if auth_type not in (None, "openai"):
        return launch
    if not auth_type:
        launch.flags += ["--auth-type", "openai"]

    offered = names.choices(access.router)
    chosen = value_of(arguments, *_MODEL_FLAGS)
    asked = chosen or os.environ.get("OPENAI_MODEL") or next(iter(offered), None)
    if asked is None:
        launch.notes.append("the routes name no model, so Qwen Code asks for its own. Choose one with --model.")
        return launch
    model = names.true_name(access.router, asked)
    launch.arguments = with_value(arguments, model, *_MODEL_FLAGS)
    if not chosen:
        launch.flags += ["--model", model]

    if access.folder and not _has_system_settings():
        models = [_model(access, name) for name in dict.fromkeys([model, *offered])]
        launch.env[_SETTINGS] = str(access.write("qwen-settings.json", {"modelProviders": {"openai": models}}))
    route = notes.starting_route(access, model, launch)
    launch.notes += notes.unknown_window(route) if route else []
    return launch


def _has_system_settings() -> bool:
    """Whether an administrator has set some. They must stay in force, so the picker then lacks the routes' models."""
    folder = Path(_SYSTEM_FOLDERS.get(sys.platform, "/etc/qwen-code"))
    return _SETTINGS in os.environ or folder.exists()


def _model(access: Access, name: str) -> Json:
    route = access.find(name)
    window = notes.window_of(route) if route else None
    return {
        "id": name,
        "name": names.label(access.router, name),
        "envKey": "OPENAI_API_KEY",
        "baseUrl": f"{access.url}/v1",
        "generationConfig": {"contextWindowSize": window} if window else {},
    }
