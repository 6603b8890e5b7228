"""Web pages that the bridge opens itself."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from toolbridge.model.json import Json

# Why a page was not opened. These are Anthropic's error codes.
type PageError = Literal[
    "invalid_tool_input",
    "url_too_long",
    "url_not_allowed",
    "url_not_in_prior_context",
    "url_not_accessible",
    "unsupported_content_type",
    "content_too_large",
    "too_many_requests",
    "max_uses_exceeded",
    "unavailable",
]


class Page(NamedTuple):
    url: str  # where it was found, after any redirects
    title: str | None
    text: str  # an HTML page's is Markdown


class NoPage(Exception):
    """A page was not opened. That fails one use of a tool, and never the request."""

    def __init__(self, code: PageError, reason: str) -> None:
        """`reason` is a clause such as "it answered 404". It quotes nothing that the page's server wrote."""
        super().__init__(code, reason)
        self.code = code
        self.reason = reason


@dataclass(slots=True, eq=False)
class Fetch:
    """One use of web fetch, with its result."""

    id: str
    action: Json = field(default_factory=dict)  # the url, if the model gave one
    page: Page | None = None
    error: str | None = None  # set if there is no page
    round: int = 0  # uses that the model asked for together share one
    mixed: bool = False  # the model called the client's tools in the same round
    original: None = None  # it is always written afresh

    @property
    def was_denied(self) -> bool:
        """Whether it came past the limit on uses, and so was never run."""
        return self.error == "max_uses_exceeded"
