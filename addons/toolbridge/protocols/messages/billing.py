"""The line that Claude Code puts before its system prompt, for Anthropic's billing.

When Claude Code takes its server for Anthropic's, the line ends in a stamp that changes on every request. Any other
server reads that as a new prompt, and caches nothing.
"""

import re
from typing import Any

_LINE = re.compile(r"\Ax-anthropic-billing-header:.*\n*")
_STAMP = re.compile(r"\A(x-anthropic-billing-header:.*?) cch=.*")


def without_line(text: str) -> str:
    """The first text of a system prompt, less the whole line."""
    return _LINE.sub("", text)


def without_stamp(system: Any) -> Any:
    """A request's `system`, with the line as Claude Code writes it for any other server."""
    match system:
        case str():
            return _STAMP.sub(r"\1", system)
        case [{"text": str(text)} as first, *others]:
            return [{**first, "text": without_stamp(text)}, *others]
    return system
