"""What each client must be told to use the bridge, and what its user must be told in return.

Each client has a module with one function, from an `Access` and the user's arguments to a `Launch`. No file of the
user's is edited: a client that needs a file gets one in `run`'s temporary folder.
"""

from collections.abc import Callable, Sequence

from toolbridge.cli.clients.access import Access, Launch
from toolbridge.cli.clients.claude_code import claude
from toolbridge.cli.clients.codex_cli import codex
from toolbridge.cli.clients.gemini_cli import gemini
from toolbridge.cli.clients.open_code import opencode
from toolbridge.cli.clients.qwen_code import qwen
from toolbridge.cli.clients.sdks import sdk

__all__ = ["CLIENTS", "Access", "Launch", "claude", "codex", "gemini", "sdk"]

# By the name of the command. Any other is taken to use an SDK.
CLIENTS: dict[str, Callable[[Access, Sequence[str]], Launch]] = {
    "claude": claude,
    "codex": codex,
    "gemini": gemini,
    "opencode": opencode,
    "qwen": qwen,
}
