"""One map for each request, between the client's tools and the names that they have on the wire.

There is no global inverse: two aliases may share a target, and a user may own a tool of that very name.
"""

import re
from collections.abc import Collection, Iterable

from toolbridge.model.json import digest
from toolbridge.model.profile import Profile
from toolbridge.model.tools import ToolName

_FITS_EVERYWHERE = 64


class Names:
    def __init__(
        self, declared: Iterable[ToolName], profile: Profile, native: bool, reserved: Collection[str] = ()
    ) -> None:
        self.withheld: set[ToolName] = set()  # by `tool_choice`
        self._profile = profile
        self._native = native
        self._taken: set[tuple[str, str | None]] = {(name, None) for name in reserved}
        self._out: dict[ToolName, ToolName] = {}
        self._loose: dict[str, ToolName | None] | None = None
        # When names clash, real names keep their spelling, then the first declared alias keeps its target.
        wishes = {tool: self._wish(tool) for tool in declared}
        for tool, wish in sorted(wishes.items(), key=self._rank):
            self._out[tool] = self._grant(tool, wish)
        self._back = {ToolName(name): ToolName(name) for name in reserved} | {
            wire: tool for tool, wire in self._out.items()
        }
        self.changed = {tool: wire for tool in wishes if (wire := self._out[tool]) != tool}

    def out(self, tool: ToolName) -> ToolName:
        if wire := self._out.get(tool):
            return wire
        if tool.namespace == tool.name and (plain := tool._replace(namespace=None)) in self._out:
            return tool if self._native and plain not in self.changed else self._out[plain]
        # Named in the history and no longer declared: it needs a valid name, and no way back.
        wish = self._wish(tool)
        usable = self._is_valid(wish.name) and (wish == tool or wish[:2] not in self._taken)
        return wish if usable else self._suffixed(tool, wish, 0)

    def back(self, wire: ToolName) -> ToolName | None:
        """The declared tool that a reply's name stands for."""
        if tool := self._back.get(wire):
            return tool
        if wire.namespace == wire.name:  # how Responses returns a deferred function
            tool = self._back.get(wire._replace(namespace=None))
            return tool if tool in self.changed else None
        return None if wire.namespace else self._loosely().get(wire.name.casefold())

    def _wish(self, tool: ToolName) -> ToolName:
        """`tool` itself, if it can go out as it is."""
        profile = self._profile
        alias = self._alias(tool)
        if self._native and profile.protocol == "chat" and tool.kind == "custom":
            return tool._replace(name=alias or tool.name)
        kinds = profile.tool_kinds
        known = (tool.kind == "function" or tool.kind in kinds) and (not tool.namespace or "namespace" in kinds)
        if known and not alias and self._is_valid(tool.name):
            return tool
        return ToolName(alias or _flat(tool))

    def _alias(self, tool: ToolName) -> str | None:
        aliases = self._profile.tool_aliases
        return (aliases.get(_flat(tool)) or aliases.get(str(tool)) or aliases.get(tool.name)) if aliases else None

    def _is_valid(self, name: str) -> bool:
        return len(name) <= self._profile.max_name_length and bool(self._profile.name_pattern.fullmatch(name))

    def _is_usable(self, tool: ToolName, wish: ToolName) -> bool:
        return wish is tool or self._is_valid(wish.name)  # `_wish` has checked the first

    def _rank(self, entry: tuple[ToolName, ToolName]) -> int:
        tool, wish = entry
        if not self._is_usable(tool, wish):
            return 4
        if wish == tool:
            return 0
        return 3 if tool.kind == "web_search" else 2 if self._alias(tool) else 1

    def _grant(self, tool: ToolName, wish: ToolName) -> ToolName:
        if wish.kind == "tool_search":
            return wish  # nameless on the wire
        wire, attempt = (wish, 0) if self._is_usable(tool, wish) else (self._suffixed(tool, wish, 0), 1)
        while wire[:2] in self._taken:
            wire, attempt = self._suffixed(tool, wish, attempt), attempt + 1
        self._taken.add(wire[:2])
        return wire

    def _suffixed(self, tool: ToolName, wish: ToolName, attempt: int) -> ToolName:
        stem = re.sub(r"[^A-Za-z0-9_-]", "_", wish.name)
        stem = stem if stem[:1].isalpha() else f"t{stem}"
        suffix = digest(*tool, attempt, length=8)
        room = min(self._profile.max_name_length, _FITS_EVERYWHERE) - len(suffix) - 1
        return ToolName(f"{stem[:room]}_{suffix}", kind=wish.kind)

    def _loosely(self) -> dict[str, ToolName | None]:
        """Models change a name's case, or use the spelling that they saw in the prompt. Neither counts if ambiguous."""
        if self._loose is None:
            self._loose = {}
            for tool, wire in self._out.items():
                for spelling in {name.casefold() for name in (wire.name, tool.name, str(tool), _flat(tool))}:
                    self._loose[spelling] = None if spelling in self._loose else tool
        return self._loose


def _flat(tool: ToolName) -> str:
    return f"{tool.namespace}__{tool.name}" if tool.namespace else tool.name
