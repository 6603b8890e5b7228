"""Taking a request out of its own protocol, for an upstream that speaks another.

Each field that the reader found gets its declared outcome. Each piece loses its `original`, so that no writer can
pass on JSON of a protocol that is not its own.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import pairwise

from toolbridge.model.effort import effort_for
from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import dumps
from toolbridge.model.parts import Media, Opaque, Part, Reasoning, Result, Text
from toolbridge.model.request import Request, Turn
from toolbridge.model.tools import AnyTool, Choice, HostedTool, Tool, ToolName
from toolbridge.model.traits import Traits

_LACKS_TOOL = "this upstream has no such hosted tool"


def cross(request: Request, upstream: Traits) -> None:
    if not request.native or request.client.name == upstream.name:
        return
    _apply_updates(request)
    _apply_findings(request, upstream)
    request.original = None
    _cross_tools(request)
    if request.format:
        request.format.original = None
    if request.thinking_budget and not request.effort:
        request.effort = effort_for(request.thinking_budget)
    request.instructions = _crossed_parts(request.instructions, request)
    request.turns = [turn for turn in request.turns if _cross_turn(turn, request)]


def withhold_lacking(request: Request, types: Collection[str]) -> None:
    """Between two peers, do without the hosted tools of these types. Across protocols none is left."""
    if types:
        withhold_hosted(request, lambda tool: tool.type in types, _LACKS_TOOL)


def replace_extensions(request: Request, kinds: Collection[str]) -> None:
    """Between two peers, replace what only the protocol's own vendor takes. `kinds` is what the upstream does take."""
    if not request.native:
        return
    for name, finding in request.findings.items():
        if finding.needs and finding.needs not in kinds:
            raise Failure(Code.unsupported_field, f"it does not take `{name}`. {finding.advice}", kind=finding.kind)
    if request.updates and request.updates.needs not in kinds:
        _apply_updates(request)
    if "predefined" not in kinds:
        for tool in request.client_tools():
            if tool.is_predefined:
                _cross_tool(tool)

    if Opaque in {type(part) for turn in request.turns for part in turn.parts}:
        request.turns = [turn for turn in request.turns if _replace_in_turn(turn, kinds, request)]


def _replace_in_turn(turn: Turn, kinds: Collection[str], request: Request) -> bool:
    """Replace the parts that need a kind which the upstream lacks, and say whether the turn stays."""
    if Opaque not in map(type, turn.parts):
        return True
    parts: list[Part] = []
    for part in turn.parts:
        if isinstance(part, Opaque) and part.needs and part.needs not in kinds:
            parts += _stand_in(part, request)
        else:
            parts.append(part)
    turn.parts = parts
    return bool(parts)


def _apply_updates(request: Request) -> None:
    updates = request.updates
    if updates is None:
        return
    if updates.effort:
        request.effort = updates.effort
        request.thinking = None if updates.effort == "none" else request.thinking or "hidden"
    if updates.sets_format:
        request.format = updates.format and replace(updates.format, original=None)


def _apply_findings(request: Request, upstream: Traits) -> None:
    for name, finding in request.findings.items():
        if finding.unless in upstream.carries:
            continue
        match finding.outcome:
            case "dropped":
                request.notice(name)
            case "refused":
                problem = f"`{name}` has no equivalent in the {upstream.name} protocol."
                raise Failure(Code.unsupported_field, f"{problem} {finding.advice}", kind=finding.kind)
            case "malformed":
                raise Failure(Code.malformed_request, f"the request is malformed: {finding.advice}")


def _cross_tools(request: Request) -> None:
    """Translate every tool, wherever it is declared, and withhold the hosted ones, which the upstream lacks."""
    withhold_hosted(request, lambda _: True, _LACKS_TOOL)
    for tool in request.all_tools():
        _cross_tool(tool)
    if request.choice:
        _cross_choice(request.choice, request)


def withhold_hosted(request: Request, is_lacking: Callable[[HostedTool], bool], why: str) -> None:
    """Do without some hosted tools, wherever they are declared. Refuses a request that is there to use one."""
    lacking = [tool for tool in request.hosted_tools() if is_lacking(tool)]
    if not lacking:
        return
    gone = set(lacking)
    request.tools = _without(gone, request.tools)
    for declaration in request.declarations:
        declaration.tools = _without(gone, declaration.tools)
    has_others = bool(request.tools or request.client_tools())
    for tool in lacking:
        _withhold(tool, request, why, has_others)
    if any(tool.loads_tools for tool in lacking):  # nothing else would bring the deferred tools into sight
        for deferred in request.client_tools():
            deferred.deferred = False


def _without[T: AnyTool](gone: set[HostedTool], tools: list[T]) -> list[T | Tool]:
    kept: list[T | Tool] = []
    for tool in tools:
        kept += tool.members if isinstance(tool, HostedTool) and tool in gone else [tool]
    return kept


def _withhold(tool: HostedTool, request: Request, why: str, has_others: bool) -> None:
    if tool.members:
        request.notice(tool.type, "only the tools that the client runs are declared")
        return
    choice = request.choice or Choice()
    is_forced = choice.tool is not None and choice.tool == ToolName(tool.name or "")
    is_alone = choice.mode != "none" and not has_others
    if request.native and (is_forced or is_alone or tool.type in choice.hosted):
        raise Failure(Code.unsupported_tool, f"the request needs the hosted tool `{tool.type}`, and {why}.")
    if is_forced or is_alone or (tool.untranslatable and not request.native):
        raise _untranslatable_tool(tool.type, request)
    request.notice(tool.type, f"withheld: {why}")


def _cross_tool(tool: AnyTool) -> None:
    if isinstance(tool, HostedTool):
        return
    tool.original = None
    if isinstance(tool, Tool) and tool.group:
        tool.group.original = None
    if isinstance(tool, Tool) and tool.examples:
        examples = "\n".join(dumps(example).decode() for example in tool.examples)
        tool.description = f"{tool.description or ''}\n\nExamples of its input:\n{examples}".lstrip()


def _cross_choice(choice: Choice, request: Request) -> None:
    if choice.hosted and not choice.allowed:  # it leaves the model nothing else
        raise _untranslatable_tool(choice.hosted[0], request)
    choice.hosted = []
    choice.original = None


def _cross_turn(turn: Turn, request: Request) -> bool:
    """Cross one turn, and say whether it stays. One that held nothing for other protocols does not."""
    was_empty = not turn.parts
    turn.original = None
    if turn.role == "assistant" and Opaque in map(type, turn.parts):
        turn.parts = _with_labels_apart(turn.parts)
    turn.parts = _crossed_parts(turn.parts, request)
    if turn.speaker:
        _name_speaker(turn)
    return was_empty or bool(turn.parts)


def _with_labels_apart(parts: list[Part]) -> list[Part]:
    """Put a blank line around labelled text. An assistant's texts are pieces of one, and are joined with nothing."""
    spaced = parts[:1]
    for before, part in pairwise(parts):
        are_texts = isinstance(before, (Text, Opaque)) and isinstance(part, (Text, Opaque))
        if are_texts and any(isinstance(each, Opaque) and each.notice for each in (before, part)):
            spaced.append(Text("\n\n"))
        spaced.append(part)
    return spaced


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
        crossed.append(part)
    return crossed


def _stand_in(part: Opaque, request: Request) -> list[Part]:
    """What takes the place of `part`. The model may need to see it, so it is never simply dropped."""
    if part.stand_in is None:
        raise Failure(Code.unsupported_content, f"{part.what} cannot be translated. {part.advice}")
    if part.notice:
        request.notice(part.notice, "sent as text" if part.stand_in else "")
    return part.stand_in


def _untranslatable_tool(tool_type: str, request: Request) -> Failure:
    way_out = f"Remove it, or route this model to a {request.client.name} upstream."
    return Failure(Code.unsupported_tool, f"the hosted tool `{tool_type}` cannot be translated. {way_out}")
