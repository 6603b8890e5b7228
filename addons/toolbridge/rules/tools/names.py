"""One map for each request, between the client's tools and the names that they have on the wire.

There is no global inverse: two aliases may share a target, and a user may own a tool of that very name.
"""

import re
from collections.abc import Collection, Iterable
from enum import IntEnum
from functools import cached_property
from itertools import count

from toolbridge.model.json import digest
from toolbridge.model.tools import PREDEFINED_KINDS, ToolName
from toolbridge.profile import Profile

_FITS_EVERYWHERE = 64  # characters


class _Claim(IntEnum):
    """How good a tool's claim to the name that it wants is. When two want one name, the lower keeps it."""

    OWN_NAME = 0
    FLATTENED = 1
    ALIAS = 2
    BRIDGES_OWN = 3
    INVALID = 4


class Names:
    """The wire name of each of a request's tools, and the way back."""

    def __init__(
        self, declared: Iterable[ToolName], profile: Profile, native: bool, reserved: Collection[str] = ()
    ) -> None:
        """`reserved` holds the names of hosted tools, which no other tool may get."""
        self._support = profile.tools
        self._native = native
        self._standard_kinds = profile.traits.standard_tool_kinds if native else frozenset()
        self._taken: set[tuple[str, str | None]] = {(name, None) for name in reserved}

        wishes = {tool: self._wish(tool) for tool in declared}
        claims = {tool: self._claim(tool, wish) for tool, wish in wishes.items()}
        in_turn = sorted(wishes, key=claims.__getitem__)
        self._out = {tool: self._grant(tool, wishes[tool], claims[tool]) for tool in in_turn}
        self._back = {ToolName(name): ToolName(name) for name in reserved}
        self._back |= {wire: tool for tool, wire in self._out.items()}
        self.changed = {tool: self._out[tool] for tool in wishes if self._out[tool] != tool}

    def out(self, tool: ToolName) -> ToolName:
        """A tool's name on the wire."""
        if tool in self._out:
            return self._out[tool]
        plain = tool._replace(namespace=None)
        if tool.namespace == tool.name and plain in self._out:  # how OpenAI names a deferred function in a call
            stays = self._native and plain not in self.changed
            return tool if stays else self._out[plain]
        # It is named in the history and no longer declared, so it needs a valid name and no way back.
        wish = self._wish(tool)
        if self._is_valid(wish.name) and (wish == tool or not self._is_taken(wish)):
            return wish
        return self._suffixed(tool, wish, 0)

    def back(self, wire: ToolName) -> ToolName | None:
        """The declared tool that a name in a reply stands for."""
        if wire in self._back:
            return self._back[wire]
        if wire.namespace == wire.name:
            tool = self._back.get(wire._replace(namespace=None))
            return tool if tool in self.changed else None
        if wire.namespace:
            return None
        return self._by_any_spelling.get(wire.name.casefold())

    def _wish(self, tool: ToolName) -> ToolName:
        """The name that a tool should have if no other wanted it. That is `tool` itself where it can be."""
        alias = self._alias(tool)
        if tool.kind != "function" and tool.kind in self._standard_kinds:
            return tool._replace(name=alias or tool.name)
        kinds = self._support.tool_kinds
        if tool.kind in PREDEFINED_KINDS and self._native and "predefined" in kinds:
            return tool
        knows_kind = tool.kind == "function" or tool.kind in kinds
        knows_namespace = not tool.namespace or "namespace" in kinds
        if knows_kind and knows_namespace and not alias and self._is_valid(tool.name):
            return tool
        return ToolName(alias or _flat(tool))

    def _alias(self, tool: ToolName) -> str | None:
        aliases = self._support.tool_aliases
        if not aliases:
            return None
        return aliases.get(_flat(tool)) or aliases.get(str(tool)) or aliases.get(tool.name)

    def _is_valid(self, name: str) -> bool:
        return len(name) <= self._support.max_name_length and bool(self._support.name_pattern.fullmatch(name))

    def _is_taken(self, wire: ToolName) -> bool:
        return (wire.name, wire.namespace) in self._taken

    def _claim(self, tool: ToolName, wish: ToolName) -> _Claim:
        if not self._is_valid(wish.name):
            return _Claim.INVALID
        if wish == tool:
            return _Claim.OWN_NAME
        if tool.is_hosted:
            return _Claim.BRIDGES_OWN
        return _Claim.ALIAS if self._alias(tool) else _Claim.FLATTENED

    def _grant(self, tool: ToolName, wish: ToolName, claim: _Claim) -> ToolName:
        """Take the wished name if it is valid and free, and else one with a suffix."""
        if wish.kind == "tool_search" or wish.kind in PREDEFINED_KINDS:
            return wish  # it has no name on the wire
        wire = wish
        if claim is _Claim.INVALID or self._is_taken(wish):
            others = (self._suffixed(tool, wish, attempt) for attempt in count())
            wire = next(other for other in others if not self._is_taken(other))
        self._taken.add((wire.name, wire.namespace))
        return wire

    def _suffixed(self, tool: ToolName, wish: ToolName, attempt: int) -> ToolName:
        """A name that every vendor takes: as much of the wish as fits, and a hash that is the same on every turn."""
        stem = re.sub(r"[^A-Za-z0-9_-]", "_", wish.name)
        if not stem[:1].isalpha():
            stem = f"t{stem}"
        suffix = digest(*tool, attempt, length=8)
        room = min(self._support.max_name_length, _FITS_EVERYWHERE) - len(suffix) - 1
        return ToolName(f"{stem[:room]}_{suffix}", kind=wish.kind)

    @cached_property
    def _by_any_spelling(self) -> dict[str, ToolName | None]:
        """Each tool by the spellings that models use: another case, or the prompt's. None where two share one."""
        tools: dict[str, ToolName | None] = {}
        for tool, wire in self._out.items():
            for spelling in {name.casefold() for name in (wire.name, tool.name, str(tool), _flat(tool))}:
                tools[spelling] = None if spelling in tools else tool
        return tools


def _flat(tool: ToolName) -> str:
    return f"{tool.namespace}__{tool.name}" if tool.namespace else tool.name
