"""The limit on how many tools one request may declare."""

from toolbridge.model.errors import Code, Failure
from toolbridge.model.limits import MAX_ALLOWED_TOOLS
from toolbridge.model.request import Request
from toolbridge.profile import Profile


def check_tool_count(request: Request, profile: Profile) -> None:
    """Refuse too many tools. Leaving some out would take them from the model without the user knowing which."""
    most = profile.tools.max_tools
    if most is not None and len(request.tools) > most:
        problem = f"the request has {len(request.tools)} tools, and this upstream takes at most {most}."
        fix = (
            "Turn off some MCP servers, or have the client load its tools on demand: in Claude Code, "
            "set ENABLE_TOOL_SEARCH=true."
        )
        raise Failure(Code.unsupported_tool, f"{problem} {fix}")


def check_choice_size(request: Request) -> None:
    """Refuse an endless list of allowed tools, since each tool and each call is looked up in it."""
    choice = request.choice
    if choice and len(choice.allowed or ()) + len(choice.hosted) > MAX_ALLOWED_TOOLS:
        raise Failure(
            Code.malformed_request, f"`tool_choice` allows more than {MAX_ALLOWED_TOOLS:,} tools. List fewer."
        )
