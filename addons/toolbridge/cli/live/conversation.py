"""The client that a probe talks through. It speaks Responses, as Codex does, since only that has a tool for patches."""

from collections.abc import Callable
from dataclasses import dataclass

from toolbridge.cli.live.verdicts import Setback, Verdict, help_in, setback_in
from toolbridge.model.json import Json
from toolbridge.protocols import PROTOCOLS
from toolbridge.proxy.embedded import Received
from toolbridge.wire import sse

PATH = "/v1/responses"
_IN_EVERY_REQUEST = {
    "instructions": "You are a helpful assistant. Be brief.",
    "stream": True,
    "store": False,
    "include": ["reasoning.encrypted_content"],
    "max_output_tokens": 4096,  # room for a model that thinks first
}


@dataclass(frozen=True, slots=True)
class Reply:
    response: Json
    report: Json  # the bridge's, of the exchange

    def items(self, kind: str) -> list[Json]:
        return [item for item in self.response["output"] if item.get("type") == kind]

    @property
    def content(self) -> list[Json]:
        return [part for message in self.items("message") for part in message.get("content") or ()]

    @property
    def text(self) -> str:
        return "".join(part.get("text") or part.get("refusal") or "" for part in self.content)

    def wrong(self, problem: str, instead: str | None = None) -> Setback:
        """The setback of a reply that is not what was asked for. It quotes the reply's text, or else `instead`."""
        if (self.response.get("incomplete_details") or {}).get("reason") == "max_output_tokens":
            problem += ", and it reached its output limit"
        said = (self.text if instead is None else instead).strip()
        return Setback(Verdict.WRONG, f'{problem}. It wrote: "{said}"' if said else problem)


class Conversation:
    """One probe's requests. Each holds the whole history, and an error in reply to any of them is a Setback."""

    def __init__(self, post: Callable[[Json], Received]) -> None:
        self.reports: list[Json] = []
        self.helps: list[str] = []  # what the bridge has made up for
        self.first_token_seconds: float | None = None
        self._post = post
        self._fields: Json = {}
        self._history: list[Json] = []

    def begin(self, question: str, *attachments: Json, **fields: object) -> Reply:
        """Send the user's message. `fields` go into this request and all later ones."""
        self._fields = _IN_EVERY_REQUEST | fields
        content = [*attachments, {"type": "input_text", "text": question}]
        return self._send([{"type": "message", "role": "user", "content": content}])

    def give_results(self, results: list[tuple[Json, str]]) -> Reply:
        """Send the result of each of the last reply's calls."""
        return self._send(
            [{"type": f"{call['type']}_output", "call_id": call["call_id"], "output": text} for call, text in results]
        )

    def _send(self, items: list[Json]) -> Reply:
        self._history += items
        received = self._post(self._fields | {"input": self._history})
        self.reports.append(received.report)
        self.helps += help_in(received.report)
        setback = setback_in(received.report, received.status)
        if setback:
            raise setback
        reply = Reply(self._read(received), received.report)
        self._history += reply.response["output"]
        return reply

    def _read(self, received: Received) -> Json:
        """Fold a stream into its response, and note when the conversation's first token came."""
        parser, fold = sse.Parser(), PROTOCOLS["responses"].fold()
        for seconds, data in received.pieces:
            for frame in parser.feed(data):
                fold.add(frame)
                is_content = str(frame.get("type")).endswith((".delta", ".output_item.done"))
                if is_content and self.first_token_seconds is None:
                    self.first_token_seconds = round(seconds, 3)
        return fold.result()
