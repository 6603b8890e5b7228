"""Asking a server about its model, as steps with no I/O.

An inquiry is a generator that yields each question and is sent its answer. `network/inquiries.py` carries one out for
the bridge, and `network/blocking.py` for the command line.
"""

from collections.abc import Generator, Iterable
from dataclasses import dataclass, field

from toolbridge.model.effort import EFFORTS
from toolbridge.model.json import Json, Malformed, dumps, loads, maybe
from toolbridge.model.limits import QUESTION_SECONDS


@dataclass(frozen=True, slots=True)
class Question:
    """One request: a GET, or with a `body` a POST."""

    path: str  # from the server's root, which is its base URL without the last `/v1`
    body: Json | None = field(default=None, repr=False)
    seconds: float = QUESTION_SECONDS

    @property
    def method(self) -> str:
        return "GET" if self.body is None else "POST"

    @property
    def headers(self) -> dict[str, str]:
        return {} if self.body is None else {"content-type": "application/json"}

    @property
    def data(self) -> bytes:
        return b"" if self.body is None else dumps(self.body)

    def url_at(self, base_url: str) -> str:
        base, _, fixed_query = base_url.partition("?")
        path, _, own_query = self.path.partition("?")
        query = "&".join(filter(None, [fixed_query, own_query]))
        return base.removesuffix("/v1") + path + (f"?{query}" if query else "")


@dataclass(frozen=True, slots=True)
class Answer:
    status: int
    body: Json  # empty if it was not a JSON object

    @classmethod
    def read(cls, status: int, data: bytes) -> "Answer":
        try:
            body = loads(data)
        except Malformed:
            body = None
        return cls(status, body if isinstance(body, dict) else {})


type Inquiry[T] = Generator[Question, Answer, T]


@dataclass(frozen=True, slots=True)
class Facts:
    """What a server said of one model."""

    values: Json = field(default_factory=dict)  # profile values, as the settings file would have them
    is_missing: bool = False
    lacks_tools: bool = False

    @property
    def window(self) -> int | None:
        return self.values.get("context_window")


@dataclass(frozen=True, slots=True)
class Fit:
    """What a server that cuts long prompts said of one prompt."""

    window: int | None
    is_cut: bool | None  # None if it would not say


NEVER_CUT = Fit(window=None, is_cut=False)


def size(holder: Json, key: str) -> int | None:
    """A number of tokens. Servers give zero or null for one that they do not know."""
    value = maybe(holder, key, int)
    return value if value and value > 0 else None


def table(holder: Json, key: str) -> Json:
    """An object that may be null or absent."""
    return maybe(holder, key, dict) or {}


def known_efforts(names: Iterable[str]) -> list[str] | None:
    """Those of a server's efforts that a profile can name, or None if there are none."""
    given = set(names)
    return [effort for effort in EFFORTS if effort in given] or None
