"""Finding the user's settings, and telling them what is wrong."""

import sys
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_config_path

from toolbridge.config import routing
from toolbridge.config.credentials import Keyring
from toolbridge.config.routing import Router
from toolbridge.config.settings import BadSetting
from toolbridge.model.errors import Failure


class Problem(Exception):
    """Ends the command with a message, and no traceback."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


def say(message: object) -> None:
    print(f"toolbridge: {str(message).removeprefix('toolbridge: ')}", file=sys.stderr)


def default_path() -> Path:
    """The usual settings file. It is never in the current folder, where a repository could redirect the keys."""
    return user_config_path("toolbridge", appauthor=False) / "toolbridge.toml"


def _with_flag(mistake: str) -> str:
    """A mistake in one of mitmproxy's options, under the name of the flag that the user typed."""
    option, _, problem = mistake.partition(": ")
    if option not in ("toolbridge_to", "toolbridge_search", "toolbridge_context_window"):
        return mistake
    return f"--{option.removeprefix('toolbridge_').replace('_', '-')}: {problem}"


@dataclass(frozen=True, slots=True)
class Setup:
    """The settings that a command works with, and where they came from."""

    config: Path | None
    to: str | None
    search: str | None
    router: Router
    context_window: int | None = None

    @classmethod
    def find(cls, config: Path | None, to: str | None, search: str | None, window: int | None = None) -> "Setup":
        default = default_path()
        if config is None and default.is_absolute() and default.exists():
            config = default
        try:
            return cls(config, to, search, routing.load(config, to, search, window), window)
        except BadSetting as error:
            lines = (f"toolbridge: {_with_flag(mistake)}" for mistake in error.mistakes)
            raise Problem("\n".join(lines)) from None

    @property
    def options(self) -> dict[str, object]:
        """The same settings, for mitmproxy."""
        return {
            "toolbridge_config": self.config,
            "toolbridge_to": self.to,
            "toolbridge_search": self.search,
            "toolbridge_context_window": self.context_window,
        }

    @property
    def no_routes(self) -> str | None:
        """What to tell the user if there are no routes."""
        if self.router.routes:
            return None
        example = "toolbridge run --to openai/gpt-5.5 claude"
        fix = f"Pass --to UPSTREAM/MODEL, as in `{example}`, or add [[routes]] to {self.config or default_path()}."
        if not self.config and Path("toolbridge.toml").exists():
            fix += " The toolbridge.toml in this folder is read only with --config."
        return f"there are no routes. {fix}"

    def require_routes(self) -> None:
        if self.no_routes:
            raise Problem(self.no_routes)

    def require_keys(self) -> None:
        keyring = Keyring()
        problems = [str(failure) for failure in keyring.missing(self.router.reached())]
        variable = self.router.settings.client_key_env
        try:
            if variable:
                keyring.key(variable)
        except Failure as failure:
            problems.append(f"toolbridge: client_key_env: {failure.message}")
        if problems:
            raise Problem("\n".join(problems))
