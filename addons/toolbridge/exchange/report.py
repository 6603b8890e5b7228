"""What happened in one exchange, for the log line, the saved flow and mitmweb."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from urllib.parse import quote

from toolbridge.config.credentials import is_secret
from toolbridge.exchange.commands import Closed, Head, Headers, Input
from toolbridge.model.errors import Failure
from toolbridge.model.events import Event, Open, Usage
from toolbridge.model.json import Json
from toolbridge.model.limits import MB
from toolbridge.wire.compression import decompress

MAX_KEPT = 4 * MB  # of each body
_MOST_NOTICES, _LONGEST_NAME = 32, 80
_PLAIN = " !\"#$&'()*+-./:;<=>?@[]^_`{|}~"


@dataclass(slots=True)
class UpstreamCall:
    """One HTTP request to an upstream. Its times are seconds since the exchange began, and None until reached."""

    target: str
    protocol: str
    url: str
    headers: Headers
    body: bytes
    method: str = "POST"
    status: int | None = None
    reply_headers: Headers = field(default_factory=dict)
    reply: bytearray = field(default_factory=bytearray)
    sent_at: float | None = None  # when the exchange asked for it, which is before any connecting
    head_at: float | None = None
    first_byte_at: float | None = None  # of the reply's body
    first_token_at: float | None = None  # when the model's output began, which a stream's opening events precede
    last_byte_at: float | None = None
    ended_at: float | None = None
    reused: bool | None = None  # whether its connection was already open
    connect_seconds: float | None = None
    output_tokens: int | None = None
    stale: bool = False  # its reused connection turned out to be closed, so the next call repeats it

    def note(self, given: Input | Failure, elapsed: float, keeps_body: bool) -> None:
        """Record what has arrived, and when."""
        if isinstance(given, bytes):
            self.last_byte_at = elapsed
            if self.first_byte_at is None:
                self.first_byte_at = round(elapsed, 6)
            if keeps_body:
                keep(self.reply, given)
        elif isinstance(given, Head):
            self.head_at = round(elapsed, 6)
            self.reused, self.connect_seconds = given.reused, round(given.connect_seconds, 6)
        elif isinstance(given, Closed) and given.stale:
            self.reused = self.stale = True

    def note_events(self, events: list[Event]) -> None:
        """Record whether the model's output begins with these, which were read from the latest bytes."""
        if any(isinstance(event, Open) for event in events):
            self.first_token_at = self.last_byte_at

    def saved(self, redact: Callable[[str], str], running: bool) -> Json:
        """The call as plain values, with its bodies decoded and every key redacted."""
        reply = bytes(self.reply)
        if running and self.ended_at is None:
            reply = reply[: reply.rfind(b"\n") + 1]  # the rest may end in part of a key
        with suppress(ValueError):
            reply = decompress(reply, self.reply_headers.get("content-encoding", ""), MAX_KEPT)[:MAX_KEPT]
        return _fields(self) | {
            "body": redact(self.body.decode(errors="replace")),
            "reply": redact(reply.decode(errors="replace")),
            "reply_headers": {name: redact(value) for name, value in self.reply_headers.items() if not is_secret(name)},
        }


@dataclass(slots=True)
class Report:
    """The record of one exchange, to which every part of the work adds."""

    client: str
    keeps_bodies: bool = False
    model: str | None = None
    route: str | None = None
    upstream: str | None = None  # who answered, or failed last
    passed_over: list[str] = field(default_factory=list)  # fallbacks: who failed before, and how
    failed_attempts: list[Json] = field(default_factory=list)  # each one that another followed, and what was adjusted
    learned: dict[str, Json] = field(default_factory=dict)  # by target, the profile values that rejections taught
    resting: dict[str, float] = field(default_factory=dict)  # the targets and keys that rested, and for how much longer
    names: dict[str, str] = field(default_factory=dict)  # each renamed tool's name on the wire
    notices: dict[str, str] = field(default_factory=dict)
    media: dict[str, int] = field(default_factory=dict)  # how many images and files were changed, by what was done
    mends: list[dict[str, str]] = field(default_factory=list)  # each has `kind`, `tool`, `before` and `after`
    usage: Usage | None = None
    searches: int = 0
    searched: list[Json] = field(default_factory=list)  # each try at a search: target, query, results and error
    pages: list[Json] = field(default_factory=list)  # each page that the bridge was asked to open: url and error
    error: str | None = None  # the code
    message: str | None = None
    scope: str | None = None  # whose failure the error is, such as the model's or the upstream's
    refused: bool = False  # the error is the bridge's own decision
    calls: list[UpstreamCall] = field(default_factory=list)

    def saved(self, redact: Callable[[str], str], running: bool = False) -> Json:
        """The report as plain values, so that any mitmproxy can load a flow that holds it."""
        state = _fields(self)
        del state["keeps_bodies"]
        for name in ("mends", "searched", "pages"):  # these quote the model
            state[name] = [_redacted(entry, redact) for entry in state[name]]
        calls = [call.saved(redact, running) for call in self.calls]
        return state | {"version": 1, "usage": self.usage and _fields(self.usage), "calls": calls}


def _redacted(entry: Json, redact: Callable[[str], str]) -> Json:
    return {key: redact(value) if isinstance(value, str) else value for key, value in entry.items()}


def _fields(record: Report | UpstreamCall | Usage) -> Json:
    return {name: getattr(record, name) for name in record.__slots__}


def keep(kept: bytearray, data: bytes) -> None:
    """Add to the copy of a body, up to the size that is kept."""
    kept += data[: MAX_KEPT - len(kept)]


def plain(text: str) -> str:
    """Text that cannot break a header or a log line."""
    return quote(text, safe=_PLAIN)


def notice_list(notices: dict[str, str]) -> str:
    """The notices as one line. Their names are the client's text, so they are escaped and their number is bounded."""
    shown = [
        plain(f"{name[:_LONGEST_NAME]} ({why})" if why else name[:_LONGEST_NAME])
        for name, why in islice(notices.items(), _MOST_NOTICES)
    ]
    more = len(notices) - len(shown)
    return ", ".join([*shown, f"and {more} more"] if more else shown).strip()
