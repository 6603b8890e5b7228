"""A request of Anthropic Messages and its pieces, as a client writes them."""

HISTORY = "messages"
LIMIT = "max_tokens"
USAGE_IN_STREAM = {}
AGENT_REASONING = {"thinking": {"type": "adaptive"}}
AGENT_SEARCH = {"tools": [{"type": "web_search_20250305", "name": "web_search", "max_uses": 8}]}


def request(history, tools, search, required_limit):
    body = {HISTORY: history, LIMIT: required_limit}
    if search is not None:
        tools = [*tools, web_search(**search)]
    if tools:
        body["tools"] = tools
    return body


def web_search(**options):
    return {"type": "web_search_20250305", "name": "web_search", **options}


def function(spec, schema):
    return spec | {"input_schema": schema}


def choice(mode):
    return {"type": "any" if mode == "required" else mode}


def forcing(name):
    return {"type": "tool", "name": name}


def effort(level):
    return {"output_config": {"effort": level}}


def text(words):
    return {"type": "text", "text": words}


def image(url, png):
    if url:
        return {"type": "image", "source": {"type": "url", "url": url}}
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": png}}


def pdf(name, data):
    source = {"type": "base64", "media_type": "application/pdf", "data": data}
    return {"type": "document", "source": source, "title": name}


def calls(made):
    blocks = [{"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments} for call in made]
    return [{"role": "assistant", "content": blocks}]


def results(pairs):
    blocks = [{"type": "tool_result", "tool_use_id": call.id, "content": said} for call, said in pairs]
    return [{"role": "user", "content": blocks}]


def follow_up(pairs, words):
    [turn] = results(pairs)
    turn["content"].append(text(words))
    return [turn]
