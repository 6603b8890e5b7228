"""The tools as the upstream was given them, and which of them a name in its reply means."""

import re
from functools import cached_property

from toolbridge.model.request import Request
from toolbridge.model.tools import Choice, Tool, ToolName
from toolbridge.rules.tools.names import Names

# What servers leave of a model's markup around a name, as in `functions.ls:0` or `ls<|channel|>commentary`.
_DEBRIS_BEFORE = re.compile(
    r"""(?:[\s"'`]|<[^<>]*>|\[TOOL_CALLS\]|<?(?:to|name|function)=|(?:functions?|tools?|default_api)[.:/])*"""
)
_DEBRIS_AFTER = re.compile(r"""(?:\sjson|[\s"'`>]|<\|(?:channel|constrain)\|>\w*|<[^<>\s]*>?|\[ARGS\]|:\d+|\(\))++\Z""")
_LONGEST_NAME = 256  # characters, with its debris


class Toolbox:
    """Finds the tool that a call means."""

    def __init__(self, request: Request, names: Names, choice: Choice) -> None:
        """`request` has its wire names by now. `choice` is the client's own."""
        self._request = request
        self._names = names
        self._choice = choice

    @cached_property
    def given(self) -> dict[ToolName, Tool]:
        return {tool.name: tool for tool in self._request.client_tools()}

    def find(self, wire: ToolName) -> Tool | None:
        """The tool that a call of this name will reach."""
        declared = self._names.back(wire)
        if declared is None:
            return None
        return self.given.get(self._names.out(declared))

    def find_under_debris(self, wire: ToolName) -> Tool | None:
        """The tool that an unknown name means, if removing debris leads to exactly one."""
        if self._names.back(wire) or len(wire.name) > _LONGEST_NAME:
            return None
        found = {self.find(wire._replace(name=name)) for name in _without_debris(wire.name)} - {None}
        return found.pop() if len(found) == 1 else None

    def client_name(self, tool: Tool) -> ToolName:
        return self._names.back(tool.name) or tool.name

    def may_call(self, tool: Tool) -> bool:
        return self._choice.permits(self.client_name(tool))


def name_for_call(tool: Tool, kind_of_call: str) -> ToolName:
    """A name that leads back to `tool`, for a call whose arguments have the form of `kind_of_call`."""
    if tool.name.kind == kind_of_call:
        return tool.name
    return ToolName(str(tool.name), kind="custom" if kind_of_call == "custom" else "function")


def _without_debris(name: str) -> set[str]:
    """The name less what is before it, less what is after it, less both, and said once if it was said twice."""
    without_start = _DEBRIS_BEFORE.sub("", name, count=1)
    names = {without_start, _without_end(name), _without_end(without_start)}
    half = name[: len(name) // 2]
    if half * 2 == name:  # a gateway has joined two fragments that each carried the name
        names.add(half)
    return names


def _without_end(name: str) -> str:
    return _DEBRIS_AFTER.sub("", name, count=1)
