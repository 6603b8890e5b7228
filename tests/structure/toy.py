"""A fourth protocol, defined wholly here. It has text and function calls, and claims no restriction at all.

A request is POST /toy/MODEL/ask or /toy/MODEL/stream, with its key in `x-toy-key`:

    {"lines": [{"by": "human", "says": "Hi."}, {"by": "bot", "calls": "read", "tag": "1", "with": "{}"},
               {"by": "tool", "tag": "1", "says": "Done."}], "skills": {"read": SCHEMA}}

A reply is {"bits": [...]}, or a stream of those bits: {"says"}, {"calls", "tag", "with"}, and last {"over": STOP}.
"""

import re
from typing import ClassVar

from toolbridge.model.json import maybe, need, objects
from toolbridge.model.parts import Call, Result, Text
from toolbridge.model.request import Request, Turn
from toolbridge.model.tools import Tool, ToolName
from toolbridge.model.traits import MediaTraits, Traits
from toolbridge.profile.sections import Section
from toolbridge.protocols.base.interface import Action, Endpoint, Fold, WireProtocol
from toolbridge.protocols.base.reading import ReplyReader
from toolbridge.protocols.base.turns import text_of, with_instructions
from toolbridge.protocols.base.writing import Relay, ReplyWriter

ROLES = {"human": "user", "bot": "assistant", "boss": "system"}


class ToyDialect(Section):
    """Only on the toy protocol"""

    mood: str = "calm"


class ToyReader(ReplyReader):
    text = None

    def read(self, frame):
        if "says" in frame:
            self.text = self.text or self.open(Text())
            self.delta(self.text, need(frame, "says", str))
        elif "calls" in frame:
            if self.text:
                self.close(self.text)
                self.text = None
            call = self.open(Call(need(frame, "tag", str), ToolName(need(frame, "calls", str))))
            self.delta(call, need(frame, "with", str))
            self.close(call)
        else:
            self.end(need(frame, "over", str))


class ToyWriter(ReplyWriter):
    def open(self, part):
        """Nothing marks a beginning."""

    def delta(self, part, text):
        if isinstance(part, Text):
            self.frames.append({"says": text})

    def close(self, part):
        if isinstance(part, Call) and not part.cut:
            self.frames.append({"calls": part.tool.name, "tag": part.id, "with": part.arguments})

    def end(self, end):
        self.frames.append({"over": end.stop})

    def fail(self, failure):
        self.frames.append({"oops": str(failure)})

    def keep_alive(self):
        self.frames.append({"says": ""})


class ToyRelay(Relay, ToyWriter):
    def relay(self, frame):
        if "over" not in frame:
            self.frames.append(frame)


class ToyFold(Fold):
    def __init__(self):
        self.bits = []

    def add(self, frame):
        self.bits.append(frame)

    def result(self):
        return {"bits": self.bits}


class Toy(WireProtocol):
    traits = Traits(
        name="toy",
        carries={},
        search=None,
        media=MediaTraits(image_types=frozenset(), file_types=frozenset(), file_addresses=False),
        alternates=False,
        tool_kinds=frozenset({"function"}),
        standard_tool_kinds=frozenset({"function"}),
        max_call_id_length=64,
        returns_reasoning=True,
        takes_blank_stops=True,
        strict_needs_closed_schema=False,
        heeds_choice_none=False,
    )
    dialect = ToyDialect
    fields = ()
    paths: ClassVar = {Action.ANSWER: "/ask"}
    key_header = "x-toy-key"

    def endpoint_at(self, path):
        found = re.search(r"/toy/([^/]+)/(ask|stream)$", path)
        return found and Endpoint(self, Action.ANSWER, model=found[1], stream=found[2] == "stream")

    def path_for(self, action, model, stream):
        return f"/toy/{model}/{'stream' if stream else 'ask'}"

    def read_request(self, body, endpoint):
        request = Request(self.traits, endpoint.model, endpoint.stream, original=body)
        skills = maybe(body, "skills", dict) or {}
        request.tools = [Tool(ToolName(name), schema=schema) for name, schema in skills.items()]
        for line in objects(body, "lines"):
            if "calls" in line:
                request.turns.append(Turn("assistant", [Call(line["tag"], ToolName(line["calls"]), line["with"])]))
            elif line["by"] == "tool":
                request.turns.append(Turn("user", [Result(line["tag"], [Text(line["says"])])]))
            else:
                request.turns.append(Turn(ROLES[line["by"]], [Text(line["says"])]))
        return request

    def write_request(self, request, target, stream):
        speakers = {role: by for by, role in ROLES.items()}
        lines = []
        for turn in with_instructions(request):
            for part in turn.parts:
                if isinstance(part, Call):
                    lines.append({"by": "bot", "calls": part.tool.name, "tag": part.id, "with": part.arguments})
                elif isinstance(part, Result):
                    lines.append({"by": "tool", "tag": part.call_id, "says": text_of(part.content)})
                elif isinstance(part, Text):
                    lines.append({"by": speakers[turn.role], "says": part.text})
        skills = {tool.name.name: tool.schema for tool in request.client_tools()}
        return {"lines": lines, "skills": skills, "mood": target.profile.dialect_as(ToyDialect).mood}

    def reply_reader(self, request, relaying, awaits_citations):
        return ToyReader(request, relaying, awaits_citations)

    def reply_writer(self, request):
        return ToyWriter(request)

    def relay(self, request, restorer):
        return ToyRelay(request, restorer)

    def fold(self):
        return ToyFold()

    def unfold(self, reply):
        return objects(reply, "bits")

    def write_error(self, failure):
        return failure.status, {"oops": str(failure)}
