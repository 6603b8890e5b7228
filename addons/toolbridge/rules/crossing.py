"""Taking a request out of its own protocol, for an upstream that speaks another.

Each field that the reader found gets its declared outcome. Each piece loses its `original`, so that no writer can
pass on JSON of a protocol that is not its own.
"""

from dataclasses import replace
from itertools import pairwise

from toolbridge.model.effort import effort_for
from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import dumps
from toolbridge.model.parts import Media, Opaque, Part, Reasoning, Result, Text
from toolbridge.model.request import Request, Turn
from toolbridge.model.tools import AnyTool, Choice, HostedTool, Tool
from toolbridge.model.traits import Traits
from toolbridge.rules.tools.withholding import LACKS_TOOL, untranslatable_tool, withhold_hosted


def cross(request: Request, upstream: Traits) -> None:
    """Make a request fit for any writer, unless the upstream speaks its own protocol."""
    if not request.native or request.client.name == upstream.name:
        return
    apply_updates(request)
    _apply_findings(request, upstream)
    request.original = None
    _cross_tools(request)
    if request.format:
        request.format.original = None
    if request.thinking_budget and not request.effort:
        request.effort = effort_for(request.thinking_budget)
    request.instructions = _crossed_parts(request.instructions, request)
    request.turns = [turn for turn in request.turns if _cross_turn(turn, request)]


def apply_updates(request: Request) -> None:
    """Make the effort and the format that the history has set into the request's own."""
    updates = request.updates
    if updates is None:
        return
    if updates.effort:
        request.effort = updates.effort
        if updates.effort == "none":
            request.thinking = None
        elif request.thinking is None:
            request.thinking = "hidden"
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
    withhold_hosted(request, lambda _: True, LACKS_TOOL)
    for tool in request.all_tools():
        cross_tool(tool)
    if request.choice:
        _cross_choice(request.choice, request)


def cross_tool(tool: AnyTool) -> None:
    """Take a tool's original away, and put its examples into its description."""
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
        raise untranslatable_tool(choice.hosted[0], request)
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
            crossed += _crossed_parts(stand_in_for(part, request), request)
            continue
        part.original = None
        if isinstance(part, Result):
            part.content = _crossed_parts(part.content, request)
        elif isinstance(part, Media) and part.caption:
            crossed.append(Text(part.caption))
        crossed.append(part)
    return crossed


def stand_in_for(part: Opaque, request: Request) -> list[Part]:
    """What takes the place of `part`. The model may need to see it, so it is never simply dropped."""
    if part.stand_in is None:
        raise Failure(Code.unsupported_content, f"{part.what} cannot be translated. {part.advice}")
    if part.notice:
        request.notice(part.notice, "sent as text" if part.stand_in else "")
    return part.stand_in
