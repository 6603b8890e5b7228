"""The pieces of a request, as a client of each protocol writes them."""

import json

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
PNG, PDF = "iVBORw0KGgoAAAANSUhEUg==", "JVBERi0xLjQKJcOkw7w="
HISTORY = {"messages": "messages", "responses": "input", "chat": "messages"}
LIMIT = {"messages": "max_tokens", "responses": "max_output_tokens", "chat": "max_tokens"}


def request(protocol, *history, tools=(), search=None, **fields):
    """`history` holds messages or lists of them. `tools` holds names or declarations. `search` is `web_search`'s."""
    entries = [entry for each in history for entry in (each if isinstance(each, list) else [each])]
    body = {"model": "client-model", HISTORY[protocol]: entries or [user("Hello.")]}
    body |= {"max_tokens": 4096} if protocol == "messages" else {}
    declared = [function(protocol, tool) if isinstance(tool, str) else tool for tool in tools]
    if search is not None and protocol == "chat":
        body["web_search_options"] = search
    elif search is not None:
        declared.append(web_search(protocol, **search))
        body |= (
            {"max_tool_calls": declared[-1].pop("max_uses")} if protocol == "responses" and "max_uses" in search else {}
        )
    return body | ({"tools": declared} if declared else {}) | fields


def web_search(protocol, **options):
    """The options have the names that Messages gives them."""
    if protocol == "messages":
        return {"type": "web_search_20250305", "name": "web_search", **options}
    filters = {key: options.pop(key) for key in ("allowed_domains", "blocked_domains") if key in options}
    return {"type": "web_search", **options} | ({"filters": filters} if filters else {})


def function(protocol, name, schema=SCHEMA, **fields):
    spec = {"name": name, "description": f"About {name}.", **fields}
    if protocol == "messages":
        return spec | {"input_schema": schema}
    spec["parameters"] = schema
    return {"type": "function", **spec} if protocol == "responses" else {"type": "function", "function": spec}


def choice(protocol, mode):
    if protocol == "messages":
        return {"type": "any" if mode == "required" else mode}
    return mode


def forcing(protocol, name):
    return {
        "messages": {"type": "tool", "name": name},
        "responses": {"type": "web_search"} if name == "web_search" else {"type": "function", "name": name},
        "chat": {"type": "function", "function": {"name": name}},
    }[protocol]


def effort(protocol, level):
    return {
        "messages": {"output_config": {"effort": level}},
        "responses": {"reasoning": {"effort": level}},
        "chat": {"reasoning_effort": level},
    }[protocol]


def effort_of(body):
    return body.get("reasoning_effort") or (body.get("reasoning") or body.get("output_config") or {}).get("effort")


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def system(content):
    return {"role": "system", "content": content}


def text(protocol, words):
    return {"type": "input_text" if protocol == "responses" else "text", "text": words}


def image(protocol, url=None):
    if protocol == "messages":
        source = {"type": "url", "url": url} if url else {"type": "base64", "media_type": "image/png", "data": PNG}
        return {"type": "image", "source": source}
    url = url or f"data:image/png;base64,{PNG}"
    if protocol == "responses":
        return {"type": "input_image", "image_url": url, "detail": "auto"}
    return {"type": "image_url", "image_url": {"url": url}}


def pdf(protocol):
    if protocol == "messages":
        source = {"type": "base64", "media_type": "application/pdf", "data": PDF}
        return {"type": "document", "source": source, "title": "report.pdf"}
    file = {"filename": "report.pdf", "file_data": f"data:application/pdf;base64,{PDF}"}
    return {"type": "input_file", **file} if protocol == "responses" else {"type": "file", "file": file}


def calls(protocol, *made):
    """One assistant turn of function calls."""
    if protocol == "messages":
        return [assistant([{"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in made])]
    specs = [(call.id, {"name": call.name, "arguments": call.raw}) for call in made]
    if protocol == "responses":
        return [{"type": "function_call", "call_id": id, **spec} for id, spec in specs]
    return [assistant(None) | {"tool_calls": [{"id": id, "type": "function", "function": spec} for id, spec in specs]}]


def results(protocol, *pairs):
    """The results of one turn, from pairs of a call and its content."""
    if protocol == "messages":
        return [user([{"type": "tool_result", "tool_use_id": call.id, "content": said} for call, said in pairs])]
    if protocol == "chat":
        return [{"role": "tool", "tool_call_id": call.id, "content": said} for call, said in pairs]
    return [_output(call, said) for call, said in pairs]


def round_trip(protocol, *made):
    """A question, a turn of calls, and their results."""
    answers = [(call, f"Result {number}.") for number, call in enumerate(made)]
    return [user("Hello."), *calls(protocol, *made), *results(protocol, *answers)]


def _output(call, said):
    if call.kind == "tool_search":
        return {"type": "tool_search_output", "call_id": call.id, "execution": "client", "tools": said}
    kind = "custom_tool_call_output" if call.kind == "custom" else "function_call_output"
    return {"type": kind, "call_id": call.id, "output": said}


def within(value):
    """Every object in a JSON value, at any depth."""
    if isinstance(value, dict):
        yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from within(item)


def of_type(value, kind):
    return [each for each in within(value) if each.get("type") == kind]


def in_order(value, *words):
    """Whether each of `words` occurs exactly once in a JSON value, and in this order."""
    dumped = json.dumps(value)
    places = [dumped.find(word) for word in words]
    return all(dumped.count(word) == 1 for word in words) and places == sorted(places)
