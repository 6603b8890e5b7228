"""A request to Gemini and its pieces, as a client writes them.

The tests spell some things alike for every protocol, such as a message with a `role` and `content`, or `tool_choice`.
`in_own_words` puts those in their places.
"""

HISTORY = "contents"
LIMIT = "maxOutputTokens"
USAGE_IN_STREAM = {}
AGENT_REASONING = {"thinkingConfig": {"includeThoughts": True, "thinkingLevel": "HIGH"}}
AGENT_SEARCH = {"tools": [{"googleSearch": {}}]}

_SETTINGS = {
    LIMIT: LIMIT,
    "max_tokens": LIMIT,
    "temperature": "temperature",
    "top_p": "topP",
    **{name: name for name in ("stopSequences", "thinkingConfig", "responseMimeType", "responseJsonSchema")},
}


def request(history, tools, search, required_limit):
    body = {HISTORY: history, "thinkingConfig": {"includeThoughts": True}}
    if search is not None:
        tools = [*tools, web_search(**search)]
    if tools:
        body["tools"] = [_without_strict(tool) for tool in tools]
    if body.get("tools", []) != list(tools):
        body["tool_choice"] = {"mode": "VALIDATED"}  # which makes every function strict
    return in_own_words(body)


def _without_strict(tool):
    match tool:
        case {"functionDeclarations": [{"strict": True, **declared}]}:
            return {"functionDeclarations": [declared]}
    return tool


def in_own_words(fields):
    body = {key: value for key, value in fields.items() if key not in _SETTINGS and key != "tool_choice"}
    settings = {_SETTINGS[key]: value for key, value in fields.items() if key in _SETTINGS}
    if settings:
        body["generationConfig"] = body.get("generationConfig", {}) | settings
    if "tool_choice" in fields:
        body["toolConfig"] = {"functionCallingConfig": fields["tool_choice"]}
    history = body.get(HISTORY)
    if isinstance(history, list) and any(isinstance(entry, dict) and "content" in entry for entry in history):
        contents = [_content(entry) for entry in history]
        if contents[0].get("role") == "system" and contents[1:]:
            body["systemInstruction"] = {"parts": contents.pop(0)["parts"]}
        body[HISTORY] = contents
    return body


def _content(message):
    if "content" not in message:
        return message
    role = "model" if message["role"] == "assistant" else message["role"]
    content = message["content"]
    return {"role": role, "parts": [text(content)] if isinstance(content, str) else content}


def web_search(blocked_domains=None, **options):
    """Google's search has none of the options, so a test that gives one shows that it is refused."""
    return {"googleSearch": options | ({"excludeDomains": blocked_domains} if blocked_domains else {})}


def function(spec, schema):
    return {"functionDeclarations": [spec | {"parametersJsonSchema": schema}]}


def choice(mode):
    return {"mode": "ANY" if mode == "required" else mode.upper()}


def forcing(name):
    return {"mode": "ANY", "allowedFunctionNames": [name]}


def effort(level):
    return {"thinkingConfig": {"thinkingLevel": level.upper()}}


def text(words):
    return {"text": words}


def image(url, png):
    if url:
        return {"fileData": {"mimeType": "image/png", "fileUri": url}}
    return {"inlineData": {"mimeType": "image/png", "data": png}}


def pdf(name, data):
    return {"inlineData": {"mimeType": "application/pdf", "data": data, "displayName": name}}


def calls(made):
    parts = [{"functionCall": {"id": call.id, "name": call.name, "args": call.arguments}} for call in made]
    parts[0]["thoughtSignature"] = "skip_thought_signature_validator"
    return [{"role": "model", "parts": parts}]


def results(pairs):
    return [{"role": "user", "parts": [_result(call, said) for call, said in pairs]}]


def _result(call, said):
    parts = [text(said)] if isinstance(said, str) else said
    output = "\n\n".join(part["text"] for part in parts if "text" in part)
    media = [part for part in parts if "text" not in part]
    result = {"id": call.id, "name": call.name, "response": {"output": output}}
    return {"functionResponse": result | ({"parts": media} if media else {})}


def follow_up(pairs, words):
    [turn] = results(pairs)
    turn["parts"].append(text(words))
    return [turn]
