"""What the user has told Claude Code."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from toolbridge.cli.clients.given import read_settings, table, value_of
from toolbridge.model.json import Json


class ClaudeSettings:
    def __init__(self, arguments: Sequence[str]) -> None:
        self.file = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "settings.json"
        self.from_flag = read_settings(json.loads, value_of(arguments, "--settings") or "{}")
        files = (".claude/settings.local.json", ".claude/settings.json", self.file)
        self.layers = [self.from_flag, *(read_settings(json.loads, file) for file in files)]  # the strongest first

    def get(self, name: str) -> object:
        return next((layer[name] for layer in self.layers if name in layer), None)

    def table(self, name: str) -> Json:
        found = self.get(name)
        return found if isinstance(found, dict) else {}

    def variable(self, name: str) -> str | None:
        """The `env` in its settings outranks the environment."""
        values = [*(table(layer, "env").get(name) for layer in self.layers), os.environ.get(name)]
        return next((str(value) for value in values if value), None)
