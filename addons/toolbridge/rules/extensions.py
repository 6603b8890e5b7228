"""Between two peers: replacing the extensions that only the protocol's own vendor takes.

Each is translated as `crossing` would translate it for another protocol. The rest of the request stays as it is.
"""

from collections.abc import Collection

from toolbridge.model.errors import Code, Failure
from toolbridge.model.parts import Opaque, Part
from toolbridge.model.request import Request, Turn
from toolbridge.rules.crossing import apply_updates, cross_tool, stand_in_for


def replace_extensions(request: Request, kinds: Collection[str]) -> None:
    """Replace or refuse each extension that is not among `kinds`, which are those that the upstream takes."""
    if not request.native:
        return
    for name, finding in request.findings.items():
        if finding.needs and finding.needs not in kinds:
            raise Failure(Code.unsupported_field, f"it does not take `{name}`. {finding.advice}", kind=finding.kind)
    if request.updates and request.updates.needs not in kinds:
        apply_updates(request)
    if "predefined" not in kinds:
        for tool in request.client_tools():
            if tool.is_predefined:
                cross_tool(tool)

    if Opaque in {type(part) for turn in request.turns for part in turn.parts}:
        request.turns = [turn for turn in request.turns if _replace_in_turn(turn, kinds, request)]


def _replace_in_turn(turn: Turn, kinds: Collection[str], request: Request) -> bool:
    """Replace the parts that need a kind which the upstream lacks, and say whether the turn stays."""
    if Opaque not in map(type, turn.parts):
        return True
    parts: list[Part] = []
    for part in turn.parts:
        if isinstance(part, Opaque) and part.needs and part.needs not in kinds:
            parts += stand_in_for(part, request)
        else:
            parts.append(part)
    turn.parts = parts
    return bool(parts)
