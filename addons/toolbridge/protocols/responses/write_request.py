"""Writes a Responses request: its settings here, its tools in `write_tools`, and its history in `write_history`."""

from toolbridge.model.json import Json, present
from toolbridge.model.request import Request
from toolbridge.profile import Profile, Target
from toolbridge.protocols.base.turns import is_as_read, text_of, with_instructions
from toolbridge.protocols.openai_shared.request import was_replaced, write_format
from toolbridge.protocols.responses.write_history import write_input
from toolbridge.protocols.responses.write_tools import write_tool_fields


def write_request(request: Request, target: Target, stream: bool) -> Json:
    profile = target.profile
    body = dict(request.original or {"store": False})
    body["model"] = target.model
    _write_history(body, request, profile)
    if stream:
        body["stream"] = True
    write_tool_fields(body, request, profile)
    _write_reasoning(body, request, profile)
    body |= present(max_output_tokens=request.max_tokens)
    _write_text(body, request)
    if not request.native:
        body |= present(prompt_cache_key=request.cache_key, temperature=request.temperature, top_p=request.top_p)
    return body


def _write_history(body: Json, request: Request, profile: Profile) -> None:
    if request.format and request.format.schema is None and not request.native:
        # JSON mode wants the word "JSON" in `input`, and does not look in `instructions`.
        turns = with_instructions(request)
    else:
        turns = request.turns
        if not is_as_read(request.instructions):
            body |= present(instructions=text_of(request.instructions) or None)

    items = write_input(turns, profile, request.native)
    is_one_string = isinstance(body.get("input"), str) and len(turns) == 1 and is_as_read(turns[0].parts)
    stays = not items or (is_one_string and not profile.server.always_stream)
    if not (request.native and stays):
        body["input"] = items


def _write_reasoning(body: Json, request: Request, profile: Profile) -> None:
    reasoning = dict(body.pop("reasoning", None) or {})
    reasoning.pop("effort", None)
    reasoning |= present(effort=request.effort)
    can_reason = profile.limits.efforts != []
    if can_reason and not request.native:
        reasoning |= present(summary="auto" if request.thinking == "shown" else None)
        body["include"] = ["reasoning.encrypted_content", *body.get("include", ())]
    body |= present(reasoning=reasoning or None)


def _write_text(body: Json, request: Request) -> None:
    own = body.get("text") or {}
    if request.native and not was_replaced(own.get("format"), request.format):
        return
    text = present(**own | {"format": write_format(request.format, nested=False)})
    text |= present(verbosity=request.verbosity)
    body.pop("text", None)
    body |= present(text=text or None)
