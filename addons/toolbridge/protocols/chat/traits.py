"""What Chat Completions can express, and the keys of a profile that only it reads."""

from typing import Any, Literal

from pydantic import Field

from toolbridge.model.traits import Feature, MediaTraits, SearchAbility, SearchTraits, Traits
from toolbridge.profile.sections import Section

TRAITS = Traits(
    name="chat",
    carries={
        Feature.EFFORT: ("reasoning_effort",),
        Feature.IMAGE_DETAIL: (),
        Feature.SAMPLING: ("temperature", "top_p"),
        Feature.SEARCH_CONTEXT_SIZE: (),
        Feature.STREAM_USAGE: ("stream_options",),
        Feature.JSON_OBJECT: ("response_format",),
        Feature.NO_PARALLEL_CALLS: ("parallel_tool_calls",),
        Feature.OUTPUT_LIMIT: ("max_tokens", "max_completion_tokens"),
        Feature.OUTPUT_SCHEMA: ("response_format",),
        Feature.STOP_SEQUENCES: ("stop",),
        Feature.TOOL_CHOICE: ("tool_choice",),
    },
    search=SearchTraits(
        ability=SearchAbility(
            allow_list="none", block_list="none", both_lists=False, most_domains=None, use_limit="none", cached=False
        ),
        tool_name=None,
        shown=False,
        needs_titles=False,
        fails_extra_uses=False,
        replays_foreign=False,
    ),
    media=MediaTraits(image_types=None, file_types=None, file_addresses=False),
    alternates=True,
    tool_kinds=frozenset({"function", "custom"}),
    standard_tool_kinds=frozenset({"function", "custom"}),
    max_call_id_length=40,
    returns_reasoning=False,
    takes_blank_stops=True,
    strict_needs_closed_schema=True,
    heeds_choice_none=False,
)


class ChatDialect(Section):
    """Only on Chat Completions"""

    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    """The name of the output limit. Unset, the client's own, or else `max_tokens`."""
    reasoning_fields: list[str] = Field(default=[])
    """The reasoning fields that go back in the history."""
    assistant_defaults: dict[str, Any] = Field(default={})
    """Fields that every assistant message needs."""
    first_call_defaults: dict[str, Any] = Field(default={})
    """Fields that the first call of every message needs."""
    cache_control: bool = False
    """Add a top-level `cache_control` to a request that has none, for a gateway in front of Claude."""
    after_results: str | None = None
    """An assistant message to put between tool results and a user message."""
