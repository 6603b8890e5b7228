"""Taking a request out of its own protocol, for an upstream that speaks another.

Each field that the reader found gets its declared outcome. Each piece loses its `original`, so that no writer can
pass on JSON of a protocol that is not its own.
"""

from toolbridge.model.errors import Code, Failure
from toolbridge.model.parts import Declaration, Media, Opaque, Part, Reasoning, Result, Text
from toolbridge.model.request import Request, Turn
from toolbridge.model.tools import AnyTool, HostedTool, Tool
from toolbridge.model.traits import Traits

_EFFORT_BY_BUDGET = {4096: "low", 16384: "medium"}  # the effort for a thinking budget of up to so many tokens


def cross(request: Request, upstream: Traits) -> None:
    if not request.native or request.client.name == upstream.name:
        return
    _apply_findings(request, upstream)
    request.original = None
    for tool in request.tools:
        _cross_tool(tool, request)
    _cross_choice(request)
    if request.format:
        request.format.original = None
    if request.thinking_budget and not request.effort:
        request.effort = _effort_for(request.thinking_budget)
    request.instructions = _crossed_parts(request.instructions, request)
    request.turns = [turn for turn in request.turns if _cross_turn(turn, request)]


def _apply_findings(request: Request, upstream: Traits) -> None:
    for name, finding in request.findings.items():
        if finding.unless in upstream.carries:
            continue
        match finding.outcome:
            case "dropped":
                request.notice(name)
            case "refused":
                problem = f"`{name}` has no equivalent in the {upstream.name} protocol."
                raise Failure(Code.unsupported_field, f"{problem} {finding.advice}")
            case "malformed":
                raise Failure(Code.malformed_request, f"the request is malformed: {finding.advice}")


def _cross_tool(tool: AnyTool, request: Request) -> None:
    if isinstance(tool, HostedTool):
        raise _untranslatable_tool(tool.type, request)
    tool.original = None
    if isinstance(tool, Tool) and tool.group:
        tool.group.original = None


def _cross_choice(request: Request) -> None:
    if request.choice is None:
        return
    if request.choice.hosted:
        raise _untranslatable_tool(request.choice.hosted[0], request)
    request.choice.original = None


def _effort_for(budget: int) -> str:
    return next((effort for most, effort in _EFFORT_BY_BUDGET.items() if budget <= most), "high")


def _cross_turn(turn: Turn, request: Request) -> bool:
    """Cross one turn, and say whether it stays. One that held nothing for other protocols does not."""
    was_empty = not turn.parts
    turn.original = None
    turn.parts = _crossed_parts(turn.parts, request)
    if turn.speaker:
        _name_speaker(turn)
    return was_empty or bool(turn.parts)


def _name_speaker(turn: Turn) -> None:
    """Put the speaker's name in front of what a turn says, because other protocols have no field for it."""
    parts = turn.parts
    first = next((index for index, part in enumerate(parts) if not isinstance(part, Reasoning)), len(parts))
    said = parts[first] if first < len(parts) else None
    if isinstance(said, Text):
        said.text = f"{turn.speaker}: {said.text}"
    else:
        parts.insert(first, Text(f"{turn.speaker}:"))


def _crossed_parts(parts: list[Part], request: Request) -> list[Part]:
    crossed: list[Part] = []
    for part in parts:
        if isinstance(part, Opaque):
            crossed += _crossed_parts(_stand_in(part, request), request)
            continue
        part.original = None
        if isinstance(part, Result):
            part.content = _crossed_parts(part.content, request)
        elif isinstance(part, Media) and part.caption:
            crossed.append(Text(part.caption))
        elif isinstance(part, Declaration):
            for tool in part.tools:
                _cross_tool(tool, request)
        crossed.append(part)
    return crossed


def _stand_in(part: Opaque, request: Request) -> list[Part]:
    """What takes the place of `part`. The model may need to see it, so it is never simply dropped."""
    if part.stand_in is None:
        raise Failure(Code.unsupported_content, f"{part.what} cannot be translated. {_way_out(request)}")
    return part.stand_in


def _untranslatable_tool(tool_type: str, request: Request) -> Failure:
    return Failure(Code.unsupported_tool, f"the hosted tool `{tool_type}` cannot be translated. {_way_out(request)}")


def _way_out(request: Request) -> str:
    return f"Remove it, or route this model to a {request.client.name} upstream."
