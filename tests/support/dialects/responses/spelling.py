"""A request of OpenAI Responses and its pieces, as a client writes them."""

HISTORY = "input"
LIMIT = "max_output_tokens"
USAGE_IN_STREAM = {}
AGENT_REASONING = {"reasoning": {"effort": "high", "summary": "auto"}, "include": ["reasoning.encrypted_content"]}
AGENT_SEARCH = {"tools": [{"type": "web_search"}], "include": ["web_search_call.action.sources"]}


def request(history, tools, search, required_limit):
    body = {HISTORY: history}
    if search is not None:
        tool = web_search(**search)
        if "max_uses" in tool:
            body["max_tool_calls"] = tool.pop("max_uses")
        tools = [*tools, tool]
    if tools:
        body["tools"] = tools
    return body


def web_search(**options):
    filters = {key: options.pop(key) for key in ("allowed_domains", "blocked_domains") if key in options}
    return {"type": "web_search", **options} | ({"filters": filters} if filters else {})


def function(spec, schema):
    return {"type": "function", **spec, "parameters": schema}


def choice(mode):
    return mode


def forcing(name):
    return {"type": "web_search"} if name == "web_search" else {"type": "function", "name": name}


def effort(level):
    return {"reasoning": {"effort": level}}


def text(words):
    return {"type": "input_text", "text": words}


def image(url, png):
    return {"type": "input_image", "image_url": url or f"data:image/png;base64,{png}", "detail": "auto"}


def pdf(name, data):
    return {"type": "input_file", "filename": name, "file_data": f"data:application/pdf;base64,{data}"}


def calls(made):
    return [{"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.raw} for call in made]


def results(pairs):
    return [_output(call, said) for call, said in pairs]


def follow_up(pairs, words):
    return [*results(pairs), {"role": "user", "content": words}]


def _output(call, said):
    if call.kind == "tool_search":
        return {"type": "tool_search_output", "call_id": call.id, "execution": "client", "tools": said}
    kind = "custom_tool_call_output" if call.kind == "custom" else "function_call_output"
    return {"type": kind, "call_id": call.id, "output": said}
