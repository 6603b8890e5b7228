"""Responses events. `at` is the keys that tie an event to its item, and any of them may be left out."""


def at(item_id=None, index=None, part=None):
    keys = {"item_id": item_id, "output_index": index, "content_index": part}
    return {key: value for key, value in keys.items() if value is not None}


FIRST = at("msg_1", 0, 0)
CREATED = {"type": "response.created", "response": {"id": "resp_1", "status": "in_progress", "output": []}}


def event(kind, at=FIRST, **fields):
    return {"type": f"response.{kind}", **at, **fields}


def added(item, index=0):
    return {"type": "response.output_item.added", "output_index": index, "item": item}


def done(item, index=0):
    return {"type": "response.output_item.done", "output_index": index, "item": item}


def delta(text, at=FIRST):
    return event("output_text.delta", at, delta=text)


def text_done(text, at=FIRST):
    return event("output_text.done", at, text=text)


def annotated(note, at=FIRST):
    return event("output_text.annotation.added", at, annotation=note)


def arguments(text, at):
    return event("function_call_arguments.delta", at, delta=text)


def ended(*output, status="completed", **fields):
    return {"type": f"response.{status}", "response": response(*output, status=status, **fields)}


def incomplete(*output, reason="max_output_tokens"):
    return ended(*output, status="incomplete", incomplete_details=reason and {"reason": reason})


def response(*output, status="completed", **fields):
    return {"id": "resp_1", "object": "response", "status": status, "output": list(output), **fields}


def message(*parts, id="msg_1"):
    content = [part(each) if isinstance(each, str) else each for each in parts]
    return {"type": "message", "id": id, "role": "assistant", "content": content}


def part(text, *notes):
    return {"type": "output_text", "text": text, "annotations": list(notes)}


def note(url, start, end, title="A page"):
    return {"type": "url_citation", "url": url, "title": title, "start_index": start, "end_index": end}


def call(name, arguments="", number=1, **fields):
    ids = {"id": f"fc_{number}", "call_id": f"call_{number}"}
    return {"type": "function_call", **ids, "name": name, "arguments": arguments, **fields}


def reasoning(*summaries, **fields):
    summary = [{"type": "summary_text", "text": text} for text in summaries]
    return {"type": "reasoning", "id": "rs_1", "summary": summary, **fields}


def searching(number=1):
    return {"type": "web_search_call", "id": f"ws_{number}", "status": "in_progress"}


def search(query, *urls, number=1, **fields):
    action = {"type": "search", "query": query, "sources": [{"type": "url", "url": url} for url in urls]}
    return searching(number) | {"status": "completed", "action": action, **fields}
