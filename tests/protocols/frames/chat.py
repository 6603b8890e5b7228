"""Chat Completions chunks."""

DONE = b"data: [DONE]\n\n"
HEAD = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}


def chunk(finish=None, **delta):
    return HEAD | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def fragment(index=None, id=None, name=None, arguments=None):
    function = _given(name=name, arguments=arguments)
    return chunk(tool_calls=[_given(index=index, id=id, function=function)])


def usage(prompt, completion, **fields):
    return HEAD | {"choices": [], "usage": {"prompt_tokens": prompt, "completion_tokens": completion, **fields}}


def _given(**fields):
    return {key: value for key, value in fields.items() if value is not None}
