"""What Claude Code and Codex need to work in a small window. Their own limits suit one of 200,000 tokens."""

import os
from collections.abc import Sequence

from toolbridge.cli.preflight import Needs
from toolbridge.model.json import Json
from toolbridge.rules.tokens import BYTES_PER_TOKEN

CODEX_NEEDS = Needs(tokens=7_000, tools=True)
_CLAUDE_NEEDS = Needs(tokens=12_000, tools=True)
_SHRINKS_CLAUDES_PROMPT = ("--tools", "--bare")

_SMALL = 100_000  # tokens
_SHARE = 8  # a reply, or one tool's result, may fill this fraction of a small window


def claude_needs(arguments: Sequence[str]) -> Needs:
    """What Claude Code's first turn takes. Nothing is known of that once the user has chosen its tools."""
    is_shrunk = any(argument.partition("=")[0] in _SHRINKS_CLAUDES_PROMPT for argument in arguments)
    return Needs() if is_shrunk else _CLAUDE_NEEDS


def claude_variables(window: int) -> dict[str, str]:
    """Variables that lower Claude Code's limits on a reply and on a tool's result, unless the user has set them.

    It compacts while there is still room for its longest reply, which by default leaves a small window nothing.
    """
    if window >= _SMALL:
        return {}
    share = window // _SHARE
    sizes = {
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": share,
        "CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS": share,
        "MAX_MCP_OUTPUT_TOKENS": share,
        "BASH_MAX_OUTPUT_LENGTH": min(share * BYTES_PER_TOKEN, 30_000),  # characters, and no more than its default
    }
    return {name: os.environ.get(name, str(size)) for name, size in sizes.items()}


def codex_entry(window: int) -> Json:
    """The limits for a model's entry in Codex's catalogue. The user's own settings outrank that."""
    if window >= _SMALL:
        return {}
    compact_at, longest_result = _codex_limits(window)
    return {"auto_compact_token_limit": compact_at, "truncation_policy": {"mode": "tokens", "limit": longest_result}}


def codex_overrides(window: int, settings: Json) -> list[str]:
    """The same limits as values for `-c`, less those in the user's own `settings`."""
    if window >= _SMALL:
        return []
    compact_at, longest_result = _codex_limits(window)
    sizes = {"model_auto_compact_token_limit": compact_at, "tool_output_token_limit": longest_result}
    return [f"{name}={size}" for name, size in sizes.items() if name not in settings]


def _codex_limits(window: int) -> tuple[int, int]:
    """The tokens at which Codex is to compact, and the most that a tool's result may have.

    By itself it compacts at nine tenths of the window, which leaves too little for a result and then the summary.
    """
    share = window // _SHARE
    return window - 2 * share, share
