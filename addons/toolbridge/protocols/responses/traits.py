"""What Responses can express, and the keys of a profile that only it reads."""

from pydantic import Field

from toolbridge.model.tools import PREDEFINED_KINDS
from toolbridge.model.traits import Feature, MediaTraits, SearchAbility, SearchTraits, Traits
from toolbridge.profile.sections import Section

TRAITS = Traits(
    name="responses",
    carries={
        Feature.EFFORT: ("reasoning",),
        Feature.IMAGE_DETAIL: (),
        Feature.PROMPT_CACHING: ("prompt_cache_key",),
        Feature.SAMPLING: ("temperature", "top_p"),
        Feature.SEARCH_CONTEXT_SIZE: (),
        Feature.THINKING_DISPLAY: ("reasoning",),
        Feature.VERBOSITY: ("text",),
        Feature.JSON_OBJECT: ("text",),
        Feature.NO_PARALLEL_CALLS: ("parallel_tool_calls",),
        Feature.OUTPUT_LIMIT: ("max_output_tokens",),
        Feature.OUTPUT_SCHEMA: ("text",),
        Feature.TOOL_CHOICE: ("tool_choice",),
    },
    search=SearchTraits(
        ability=SearchAbility(
            allow_list="domains",
            block_list="domains",
            both_lists=False,
            most_domains=100,
            use_limit="sent",
            cached=True,
        ),
        tool_name=None,
        shown=True,
        needs_titles=False,
        fails_extra_uses=False,
        replays_foreign=True,
    ),
    media=MediaTraits(image_types=None, file_types=None, file_addresses=True),
    alternates=False,
    tool_kinds=frozenset({"function", "custom", "tool_search", *PREDEFINED_KINDS}),
    standard_tool_kinds=frozenset({"function"}),
    max_call_id_length=64,
    returns_reasoning=True,
    takes_blank_stops=True,
    strict_needs_closed_schema=True,
    heeds_choice_none=True,
)


class ResponsesDialect(Section):
    """Only on Responses"""

    phase: bool = False
    """Mark assistant messages as commentary or final answer."""
    block_list_field: str = "blocked_domains"
    """The name of a block list in the search tool's `filters`."""
    remove_from_search: list[str] = Field(default=[])
    """Fields of the search tool that are dropped, with a notice."""
    ask_live_search: bool = False
    """Whether live search must be asked for with `external_web_access`."""
    typed_messages: bool = False
    """Whether an assistant's message needs the `type` that clients may leave out."""
