"""Fitting `tool_choice` to the upstream, and to the names that the tools have there."""

from toolbridge.model.errors import Code, Failure
from toolbridge.model.parts import Text
from toolbridge.model.request import Request
from toolbridge.model.tools import WEB_SEARCH, AnyTool, Choice, HostedTool, ToolName, WebSearch
from toolbridge.model.traits import Feature
from toolbridge.profile import Profile
from toolbridge.rules.tools.names import Names


def fit_choice(request: Request, profile: Profile, names: Names, declared: list[ToolName]) -> bool:
    """Rewrite the request's choice. Returns whether what is sent now asks for less than the client did."""
    choice = request.choice
    if choice is None:
        return False
    offered = [*declared, WEB_SEARCH] if request.search else declared
    if choice.tool and choice.tool not in offered and not request.native:
        raise Failure(Code.malformed_request, f"`tool_choice` names `{choice.tool}`, which is not in `tools`.")

    if choice.mode == "required" and choice.allowed and not request.native and set(choice.allowed).isdisjoint(offered):
        raise Failure(Code.malformed_request, "`tool_choice` requires a call, and allows none of `tools`.")
    if choice.mode == "required" and not profile.tools.forced_choice:
        _ask_for_call(request, _as_allowed_list(choice), names)
        return True

    is_sent = profile.sends(Feature.TOOL_CHOICE)
    if not (is_sent and profile.tools.named_choice):
        choice = _as_allowed_list(choice)
    if choice.allowed is not None and not (is_sent and _can_pass_through(choice, names)):
        _declare_only(request, choice)
        request.choice = Choice(choice.mode)
        return True
    if choice.tool in names.changed:
        request.choice = Choice(choice.mode, names.changed[choice.tool])
    return not is_sent


def _ask_for_call(request: Request, choice: Choice, names: Names) -> None:
    """Tell the model to make the call that its upstream cannot be made to force."""
    instruction = "You must call a tool before you answer."
    if choice.allowed is not None:
        _declare_only(request, choice)
    if choice.allowed is not None and len(choice.allowed) == 1:
        tool = choice.allowed[0]
        is_upstreams_search = tool == WEB_SEARCH and request.search is not None
        name = tool.name if is_upstreams_search else names.out(tool).name
        instruction = f"You must call the tool `{name}` before you answer."
    request.instructions.append(Text(instruction))
    request.choice = Choice("auto")
    request.notice("tool_choice", "the model is told, and its reply is checked")


def _as_allowed_list(choice: Choice) -> Choice:
    if choice.tool:
        return Choice("required", allowed=[choice.tool])
    if choice.mode == "none":
        return Choice("none", allowed=[])
    return choice


def _can_pass_through(choice: Choice, names: Names) -> bool:
    """Whether the client's own list of allowed tools is still true on the wire."""
    return choice.original is not None and names.changed.keys().isdisjoint(choice.allowed or ())


def _declare_only(request: Request, choice: Choice) -> None:
    """Leave only the allowed tools declared, which works on any upstream."""
    allowed = set(choice.allowed or ())

    def is_allowed(tool: AnyTool) -> bool:
        if isinstance(tool, HostedTool):
            return tool.type in choice.hosted or ToolName(tool.name or "") in allowed
        if isinstance(tool, WebSearch):
            return WEB_SEARCH in allowed
        return tool.name in allowed

    request.tools = [tool for tool in request.tools if is_allowed(tool)]
    for declaration in request.declarations:
        declaration.tools = [tool for tool in declaration.tools if is_allowed(tool)]
