"""Answers that a real model could give: it knows a tool only by the name and the form that the request declares."""

import json

from tests.support import requests
from tests.support.script import Call, Text


def calling(name, arguments):
    """An answer that calls the one declared tool whose name ends in `name`. A string is a custom tool's input."""

    def answer(request):
        declared = requests.tools(request.json)
        matches = [each for each in declared if each.endswith(name)]
        if len(matches) != 1:
            return Text(f"No single tool for {name} among {list(declared)}.")
        tool = declared[matches[0]]
        namespace, _, bare = matches[0].rpartition(".")
        if tool.get("type") in ("custom", "tool_search"):
            return Call(bare, arguments, namespace=namespace or None, kind=tool["type"])
        if isinstance(arguments, str):
            [parameter] = requests.schema(tool)["properties"]
            return Call(bare, {parameter: arguments}, namespace=namespace or None)
        return Call(bare, arguments, namespace=namespace or None)

    return answer


def obedient(request):
    """An answer that keeps to the request's `tool_choice` and output format. With neither, it is "Done."."""
    body = request.json
    if forced := _forced_tool(body):
        namespace, _, bare = forced.rpartition(".")
        kind = requests.tools(body)[forced].get("type")
        if kind in ("custom", "tool_search"):
            return Call(bare, "text" if kind == "custom" else {}, namespace=namespace or None, kind=kind)
        return Call(bare, {}, namespace=namespace or None)
    shape = body.get("response_format") or (body.get("text") or body.get("output_config") or {}).get("format")
    if shape and shape.get("type") != "text":
        return Text(json.dumps(_example(shape.get("json_schema", shape).get("schema") or {"type": "object"})))
    settings = body.get("generationConfig", {})
    if settings.get("responseMimeType") == "application/json":
        return Text(json.dumps(_example(settings.get("responseJsonSchema") or {"type": "object"})))
    return Text("Done.")


def _forced_tool(body):
    """The name of a client's tool that the request obliges the model to call, if there is one."""
    callable_names = [name for name in requests.tools(body) if name != "web_search"]
    match body.get("tool_choice") or body.get("toolConfig", {}).get("functionCallingConfig"):
        case {"mode": "ANY", "allowedFunctionNames": named}:
            pass
        case "required" | {"type": "any"} | {"mode": "ANY"}:
            named = callable_names
        case {"mode": "required", "tools": [first, *_]} | {"allowed_tools": {"mode": "required", "tools": [first, *_]}}:
            named = [name for name in callable_names if name.endswith(first.get("function", first).get("name", "?"))]
        case {"name": name} | {"function": {"name": name}} | {"type": ("tool_search" as name)}:
            named = [each for each in callable_names if each.rpartition(".")[2] == name]
        case _:
            named = []
    return next(iter(named), None)


def _example(schema):
    """A value that fits a simple schema."""
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("type") == "object":
        return {name: _example(schema["properties"][name]) for name in schema.get("required", ())}
    return {"string": "text", "integer": 1, "number": 1, "boolean": True, "array": []}.get(schema.get("type"))
