"""A request of Chat Completions and its pieces, as a client writes them."""

HISTORY = "messages"
LIMIT = "max_tokens"
USAGE_IN_STREAM = {"stream_options": {"include_usage": True}}
AGENT_REASONING = {"reasoning_effort": "high"}
AGENT_SEARCH = {"web_search_options": {}}


def request(history, tools, search, required_limit):
    body = {HISTORY: history}
    if search is not None:
        body["web_search_options"] = search
    if tools:
        body["tools"] = tools
    return body


def function(spec, schema):
    return {"type": "function", "function": spec | {"parameters": schema}}


def choice(mode):
    return mode


def forcing(name):
    return {"type": "function", "function": {"name": name}}


def effort(level):
    return {"reasoning_effort": level}


def text(words):
    return {"type": "text", "text": words}


def image(url, png):
    return {"type": "image_url", "image_url": {"url": url or f"data:image/png;base64,{png}"}}


def pdf(name, data):
    return {"type": "file", "file": {"filename": name, "file_data": f"data:application/pdf;base64,{data}"}}


def calls(made):
    spelled = [{"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.raw}} for c in made]
    return [{"role": "assistant", "content": None, "tool_calls": spelled}]


def results(pairs):
    return [{"role": "tool", "tool_call_id": call.id, "content": said} for call, said in pairs]


def follow_up(pairs, words):
    return [*results(pairs), {"role": "user", "content": words}]
