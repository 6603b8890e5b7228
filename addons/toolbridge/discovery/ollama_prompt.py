"""A request in the form of Ollama's own `/api/chat`, into which it turns each of the protocols that it serves.

This form is only ever measured, and never answered.
"""

import secrets

from toolbridge.model.json import Json, as_object, as_text, present
from toolbridge.model.parts import Call, Media, Part, Reasoning, Result, Text
from toolbridge.model.request import Request, Turn
from toolbridge.model.tools import Tool

MARKER = f"tb{secrets.token_hex(4)}"  # random, since a conversation that held it would seem to fit
# They also catch a prompt of one message, which Ollama never drops. Some templates insist that roles alternate.
_OLDEST_MESSAGES = [{"role": "user", "content": MARKER}, {"role": "assistant", "content": "ok"}]
_ANY_IMAGE = "AA=="  # at this stage Ollama counts images, and does not read them
_REASONING_FIELDS = ("reasoning", "thinking", "encrypted_content")  # where it looks. It encrypts nothing.


def marked_chat(model: str, request: Request) -> Json:
    """The request, with two short messages put before its oldest. If they do not fit, an answer would not either."""
    keeps_texts_apart = request.client.name == "chat"
    turns = [Turn("system", request.instructions), *request.turns]
    messages = [message for turn in _joined(turns) for message in _messages(turn, keeps_texts_apart)]
    oldest = next((place for place, message in enumerate(messages) if message["role"] != "system"), len(messages))
    messages[oldest:oldest] = _OLDEST_MESSAGES
    return {"model": model, "messages": messages, "tools": [_tool(tool) for tool in request.client_tools()]}


def _joined(turns: list[Turn]) -> list[Turn]:
    """Make each run of the assistant's turns one turn, as Ollama does with reasoning, text and calls."""
    joined: list[Turn] = []
    for turn in turns:
        if joined and joined[-1].role == turn.role == "assistant":
            joined[-1].parts += turn.parts
        else:
            joined.append(Turn(turn.role, list(turn.parts)))
    return joined


def _messages(turn: Turn, keeps_texts_apart: bool) -> list[Json]:
    results = [_message("tool", part.content) for part in turn.parts if isinstance(part, Result)]
    said: list[Part] = [part for part in turn.parts if isinstance(part, Text | Media | Reasoning | Call)]
    if not said:
        return results
    if keeps_texts_apart and turn.role != "assistant":
        return results + [_message(turn.role, [part]) for part in said]
    return [*results, _message(turn.role, said)]


def _message(role: str, parts: list[Part]) -> Json:
    return {
        "role": role,
        "content": "".join(part.text for part in parts if isinstance(part, Text)),
        "thinking": "".join(_thought(part) for part in parts if isinstance(part, Reasoning)),
        "images": [_ANY_IMAGE for part in parts if isinstance(part, Media)],
        "tool_calls": [_call(part) for part in parts if isinstance(part, Call)],
    }


def _thought(part: Reasoning) -> str:
    fields = part.original or {}
    return next((as_text(fields[key]) for key in _REASONING_FIELDS if fields.get(key)), "")


def _call(call: Call) -> Json:
    return {"function": {"name": call.tool.name, "arguments": as_object(call.arguments) or {}}}


def _tool(tool: Tool) -> Json:
    function = present(name=tool.name.name, description=tool.description, parameters=tool.schema)
    return {"type": "function", "function": function}
