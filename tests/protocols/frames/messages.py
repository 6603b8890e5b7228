"""Messages events."""

STOP = {"type": "message_stop"}


def start(**usage):
    return {"type": "message_start", "message": message(stop=None, **usage)}


def message(*content, stop="end_turn", **usage):
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "scripted", "content": list(content)}
    return head | {"stop_reason": stop, "stop_sequence": None, "usage": {"input_tokens": 5, "output_tokens": 1} | usage}


def block(index, content, *deltas):
    """Its start, its deltas and its stop."""
    return [
        {"type": "content_block_start", "index": index, "content_block": content},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index},
    ]


def text(index, *pieces):
    return block(index, {"type": "text", "text": ""}, *({"type": "text_delta", "text": piece} for piece in pieces))


def use(name, number=1, **input):
    return {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": input}


def call(index, name, *pieces):
    return block(index, use(name, index), *({"type": "input_json_delta", "partial_json": piece} for piece in pieces))


def ending(reason="end_turn", **usage):
    delta = {"stop_reason": reason, "stop_sequence": None}
    return {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 7} | usage}
