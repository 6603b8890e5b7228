"""An order as a request. Its tools, results and images are marked, so that the mock can tell if one was lost."""

import base64
import json
import random
import uuid

from tests.exchange import spelling
from tests.support import wire
from tests.support.dialects import DIALECTS
from tests.support.script import Call

END_OF_TOOL, END_OF_RESULT = "END_OF_TOOL", "END_OF_RESULT"
IMAGE = base64.b64encode(b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(340_000)).decode()


class Body(bytes):
    """A request's bytes, with its path, which may name the model and ask for a stream."""

    path: str


def request_body(protocol, model, order):
    turns = [spelling.user("Read the source files.")] if order.calls else []
    for index in range(order.calls):
        turns += _call_and_result(protocol, index, f"tool_{index % order.tools}")
    for _ in range(order.images):
        turns += [spelling.user([spelling.image(protocol, png=IMAGE)]), spelling.assistant("I see it.")]
    turns.append(spelling.user(f"{order.prompt} {uuid.uuid4()}"))  # no cache can answer it

    tools = [_tool(protocol, index) for index in range(order.tools)]
    body = spelling.request(protocol, turns, tools=tools, required_limit=32000, model=model, stream=bool(order.stream))
    if order.kind == "reasoning":
        body |= DIALECTS[protocol].spelling.AGENT_REASONING
    elif order.kind == "search":
        body |= DIALECTS[protocol].spelling.AGENT_SEARCH
    encoded = Body(json.dumps(wire.body_for(protocol, body)).encode())
    encoded.path = wire.path_for(protocol, body)
    return encoded


def is_whole(body, order):
    marks = {END_OF_TOOL: order.tools, END_OF_RESULT: order.calls, IMAGE: order.images}
    return all(body.count(mark.encode()) == count for mark, count in marks.items() if count)


def _tool(protocol, index):
    fields = {f"arg{n}": {"type": "string", "description": "A path inside the workspace."} for n in range(6)}
    schema = {"type": "object", "properties": fields, "required": ["arg0"]}
    description = "Reads a file and returns its lines. " * 15 + END_OF_TOOL
    return spelling.function(protocol, f"tool_{index}", schema, description=description)


def _call_and_result(protocol, index, name):
    call = Call(name, {"arg0": f"src/file_{index}.py"}, f"call_{index}")
    output = "".join(f'{n:4}\tvalue_{index} = load("key_{n}", default=None)\n' for n in range(88)) + END_OF_RESULT
    return spelling.calls(protocol, call) + spelling.results(protocol, (call, output))
