"""Requests to mutate: the clients' captures without their bulk, and for each protocol one with most of its features."""

from functools import cache

from tests.exchange.spelling import follow_up, function
from tests.protocols.hearing import hear, question
from tests.protocols.mutations import envelopes
from tests.protocols.streams import WRITTEN, load, protocol_of
from tests.support import wire
from tests.support.samples import CAPTURES, capture

_IMAGE = "data:image/png;base64,AAAA"
_SCHEMA = {
    "type": "object",
    "properties": {"port": {"anyOf": [{"$ref": "#/$defs/name"}, {"type": "null"}]}},
    "required": ["port"],
    "additionalProperties": False,
    "$defs": {"name": {"type": "string", "pattern": "^\\p{L}+$"}},
}
_PLACE = {"city": "Oban", "country": "GB"}
_SETTINGS = {
    "genai": {
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "tool_choice": {"mode": "ANY", "allowedFunctionNames": ["tide"]},
        "thinkingConfig": {"thinkingBudget": 2000, "includeThoughts": True},
        "responseJsonSchema": {"type": "OBJECT", "properties": {"port": {"type": "STRING", "nullable": True}}},
        "stopSequences": ["END"],
        "search": True,
    },
    "messages": {
        "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
        "tool_choice": {"type": "tool", "name": "tide", "disable_parallel_tool_use": True},
        "thinking": {"type": "enabled", "budget_tokens": 2000},
        "output_config": {"effort": "low", "format": {"type": "json_schema", "schema": _SCHEMA}},
        "stop_sequences": ["END"],
        "temperature": 0.5,
        "search": {"allowed_domains": ["harbour.example"], "user_location": {"type": "approximate", **_PLACE}},
    },
    "responses": {
        "instructions": "Be brief.",
        "tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "function", "name": "tide"}]},
        "reasoning": {"effort": "low", "summary": "auto"},
        "text": {"format": {"type": "json_schema", "name": "tide", "schema": _SCHEMA}},
        "max_output_tokens": 5000,
        "include": ["reasoning.encrypted_content"],
        "search": {"filters": {"allowed_domains": ["harbour.example"]}},
    },
    "chat": {
        "tool_choice": {"type": "function", "function": {"name": "tide"}},
        "reasoning_effort": "low",
        "response_format": {"type": "json_schema", "json_schema": {"name": "tide", "schema": _SCHEMA}},
        "max_completion_tokens": 5000,
        "stop": ["END"],
        "search": {"user_location": {"type": "approximate", "approximate": _PLACE}},
    },
}


def _second_turn(client, name):
    """The request that follows the stream `name`, with the bridge's envelopes in its history."""
    reply = hear(client, protocol_of(name), [load(name)], stream=False, search=True)
    body = question(client, **_SETTINGS[client])
    body["tools"].append(function(client, "port", _SCHEMA | {"oneOf": [{"required": ["port"]}, {"$ref": "#"}]}))
    match client:
        case "messages":
            image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
            document = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "Six."}}
            results = [{"type": "tool_result", "tool_use_id": id, "content": [image]} for id in reply.ids]
            body["messages"].append({"role": "assistant", "content": reply.whole["content"]})
            body["messages"].append({"role": "user", "content": [*results, document]})
        case "responses":
            output = [{"type": "input_image", "image_url": _IMAGE}, {"type": "input_text", "text": "Six."}]
            body["input"] += reply.whole["output"]
            body["input"] += [{"type": "function_call_output", "call_id": id, "output": output} for id in reply.ids]
        case "chat":
            media = [{"type": "image_url", "image_url": {"url": _IMAGE}}, {"type": "file", "file": {"file_data": "AA"}}]
            body["messages"].append(reply.whole["choices"][0]["message"])
            body["messages"] += [{"role": "tool", "tool_call_id": id, "content": "Six."} for id in reply.ids]
            body["messages"].append({"role": "user", "name": "ann", "content": media})
        case "genai":
            image = {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}
            body["contents"] += reply.entries + follow_up(client, "And?", *((call, [image]) for call in reply.calls))
    return wire.body_for(client, body)


def _slim(value, key=None):
    match value:
        case dict():
            return {name: _slim(each, name) for name, each in list(value.items())[: 2 if key == "properties" else None]}
        case list() if key == "tools":
            return [
                _slim(tool) for tool in {(tool.get("type"), "defer_loading" in tool): tool for tool in value}.values()
            ]
        case list():
            return [_slim(each) for each in value]
    return value[:80] if isinstance(value, str) else value


@cache
def histories(client):
    program = {"messages": "claude-", "responses": "codex-"}.get(client, ())
    captured = [_slim(capture(name)) for name in CAPTURES if name.startswith(program) and "alpha" not in name]
    return captured + [_second_turn(client, name) for name in WRITTEN]


@cache
def histories_with_envelopes(client):
    return [body for body in (_second_turn(client, name) for name in WRITTEN) if envelopes(body)]
