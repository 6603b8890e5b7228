"""What a protocol can express. The rules decide from these values, and never from a protocol's name.

Nothing here has a default. A new protocol must state each trait, so it cannot pass a check by being unknown to it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from toolbridge.model.tools import Kind


class Feature(Enum):
    """Something that a request can ask for, and that a protocol may have no field for."""

    # Hints. An upstream that lacks one does without it, with a notice.
    EFFORT = auto()
    IMAGE_DETAIL = auto()
    PROMPT_CACHING = auto()
    SAMPLING = auto()
    SEARCH_CONTEXT_SIZE = auto()
    STREAM_USAGE = auto()
    THINKING_DISPLAY = auto()
    VERBOSITY = auto()

    # Restrictions. Where an upstream lacks one, the bridge enforces it on the reply.
    JSON_OBJECT = auto()
    NO_PARALLEL_CALLS = auto()
    OUTPUT_LIMIT = auto()
    OUTPUT_SCHEMA = auto()
    STOP_SEQUENCES = auto()
    TOOL_CHOICE = auto()


# What a domain list may hold: there is no such list, whole domains only, or domains with paths.
type ListForm = Literal["none", "domains", "paths"]


@dataclass(frozen=True, slots=True, kw_only=True)
class SearchAbility:
    """The restrictions that a web search can honour. A request with any other is refused."""

    allow_list: ListForm
    block_list: ListForm
    both_lists: bool
    """Whether one search may have an allow list and a block list."""
    most_domains: int | None
    """The longest list, if there is a limit."""
    use_limit: Literal["none", "sent", "cut", "once"]
    """How `max_uses` is kept: not at all, by a field of the request, or by the bridge ending the reply.

    With "once", a whole request counts as one use. So beside other tools, each search gets a request of its own.
    """
    cached: bool
    """Whether it can search cached pages only."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SearchTraits:
    """How a protocol's hosted web search behaves."""

    ability: SearchAbility
    """The most that any server of the protocol can honour. A profile may take away from it."""
    tool_name: str | None
    """The name that the search tool occupies among the client's own tools, if it has one."""
    shown: bool
    """Whether a reply shows each search. If not, only its citations tell of one."""
    needs_titles: bool
    """Whether a client expects each result with its title, and has no way to be told one later."""
    fails_extra_uses: bool
    """Whether a server itself begins a search past `max_uses`, fails it and goes on. Only successes count then."""
    replays_foreign: bool
    """Whether a server takes a search in the history that it did not make."""


@dataclass(frozen=True, slots=True, kw_only=True)
class MediaTraits:
    """The images and files that a request can hold."""

    image_types: frozenset[str] | None
    """The media types of its images, or None if that is up to each server."""
    file_types: frozenset[str] | None
    """The same for files."""
    file_addresses: bool
    """Whether a file can be given by its URL."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Traits:
    """One protocol, as the rules see it."""

    name: str
    carries: Mapping[Feature, tuple[str, ...]]
    """Each feature that a request can carry, with the body fields that hold it. Its usual field comes first."""
    search: SearchTraits | None
    """None if the protocol has no hosted web search."""
    media: MediaTraits
    """Other images and files give way to their text, or to a line."""
    alternates: bool
    """Whether a history is messages that take turns, with results directly after their calls. If not, it is a list."""
    tool_kinds: frozenset[Kind]
    """The kinds of tool that a client can declare."""
    standard_tool_kinds: frozenset[Kind]
    """The kinds that pass between two peers, whatever `tool_kinds` in the profile says."""
    max_call_id_length: int
    """The longest call id that a client may be given, since it will send that id to its own vendor one day."""
    returns_reasoning: bool
    """Whether clients send an upstream's own reasoning back. If not, it is sealed even between two peers."""
    takes_blank_stops: bool
    """Whether a stop sequence may consist of white space."""
    strict_needs_closed_schema: bool
    """Whether strict mode takes only objects in which every field is required and no other is allowed."""
    heeds_choice_none: bool
    """Whether its servers can be trusted with declared tools that `tool_choice` forbids."""

    @property
    def shows_searches(self) -> bool:
        """Whether a reply shows each search as a part of its own."""
        return self.search is not None and self.search.shown
