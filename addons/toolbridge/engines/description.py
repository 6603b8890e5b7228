"""The keys with which `engines.toml` describes an engine's API."""

import re
from enum import StrEnum, auto
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Fault(StrEnum):
    """What an engine's error means."""

    wrong_key = auto()
    json_is_off = auto()
    wrong_address = auto()
    spent_credit = auto()
    rate_limit = auto()
    bad_query = auto()
    down = auto()


class FaultRule(_Table):
    """An error whose meaning is not the usual one for its status."""

    status: int
    says: str = ""
    """Text that the error's body must hold."""
    means: Fault


class DomainFilter(_Table):
    """The engine's own filter for a domain list. It only improves the yield: the bridge applies the list itself."""

    field: str
    """The field that takes the hosts. If it is the query's own, they are appended to the query."""
    most: int
    """The longest list that is sent."""
    each: str = "{}"
    """How one host is written."""
    joined_by: str | None = None
    """What stands between two hosts. Unset, the field is a list."""
    start: str = ""
    """What stands before the first host."""
    beside: dict[str, Any] = {}
    """Other fields that are sent whenever this one is."""


class Recency(_Table):
    """The filter for the age of pages."""

    field: str
    days: dict[str, int]
    """Each of the field's values with the days that it covers, from the shortest."""


class RequestForm(_Table):
    method: Literal["GET", "POST"]
    """With GET the fields go in the URL, and with POST in a JSON body."""
    path: str
    query: str
    """The field that takes the query."""
    fields: dict[str, Any] = {}
    """Fields that are always sent."""
    option_words: re.Pattern[str] | None = None
    """Words that the engine would read as options. They are put in quotes."""
    most_characters: int = 2000
    most_words: int | None = None
    allowed: DomainFilter | None = None
    blocked: DomainFilter | None = None
    recency: Recency | None = None
    location_fields: dict[str, str] = {}
    """The field for each part of the user's location."""
    location_headers: dict[str, str] = {}
    """The header for each part of the user's location."""


class ReplyForm(_Table):
    within: str | None = None
    """The object that holds `results`, if the reply itself does not."""
    marker: str | None = None
    """A field that every real reply has. With it, a reply that lacks `results` has found nothing."""
    text: list[str]
    """The fields of a result that hold what the page says, each a string or a list of strings."""
    date: str | None = None
    html_entities: bool = False
    """Whether titles and texts are escaped as in HTML."""
    failed_sources: str | None = None
    """The field in which an engine that asks other engines lists those that failed."""


class Api(_Table):
    cached: bool = False
    """Whether it contacts no result's site, and so counts as a search of cached pages."""
    request: RequestForm
    reply: ReplyForm
    faults: list[FaultRule] = []
