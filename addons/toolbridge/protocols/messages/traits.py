"""What Messages can express, and the keys of a profile that only it reads."""

from typing import Literal

from toolbridge.model.effort import Effort
from toolbridge.model.traits import Feature, MediaTraits, SearchAbility, SearchTraits, Traits
from toolbridge.profile.sections import Section

TRAITS = Traits(
    name="messages",
    carries={
        Feature.EFFORT: ("output_config",),
        Feature.PROMPT_CACHING: (),
        Feature.SAMPLING: ("temperature", "top_p"),
        Feature.THINKING_DISPLAY: ("thinking",),
        Feature.NO_PARALLEL_CALLS: ("tool_choice",),
        Feature.OUTPUT_LIMIT: ("max_tokens",),
        Feature.OUTPUT_SCHEMA: ("output_config", "output_format"),
        Feature.STOP_SEQUENCES: ("stop_sequences",),
        Feature.TOOL_CHOICE: ("tool_choice",),
    },
    search=SearchTraits(
        ability=SearchAbility(
            allow_list="paths", block_list="paths", both_lists=False, most_domains=None, use_limit="sent", cached=False
        ),
        tool_name="web_search",
        shown=True,
        needs_titles=True,
        fails_extra_uses=True,
        replays_foreign=False,
    ),
    media=MediaTraits(
        image_types=frozenset({"image/jpeg", "image/png", "image/gif", "image/webp"}),
        file_types=frozenset({"application/pdf"}),
        file_addresses=True,
    ),
    alternates=True,
    tool_kinds=frozenset({"function"}),
    standard_tool_kinds=frozenset({"function"}),
    max_call_id_length=64,
    returns_reasoning=True,
    takes_blank_stops=False,
    strict_needs_closed_schema=False,
    heeds_choice_none=True,
)


class MessagesDialect(Section):
    """Only on Messages"""

    thinking: Literal["adaptive", "budget"] = "adaptive"
    """How the model is asked to think."""
    thinking_types: list[Literal["adaptive", "enabled", "between_tools", "disabled"]] | None = None
    """The types of `thinking` that it takes from a peer. Another becomes the nearest. Unset, any is sent."""
    max_effort_without_thinking: Effort = "max"
    """The highest effort that it takes while thinking is off."""
    remarks_in_thinking: bool = False
    """Whether its words between calls come as thinking. Summaries are then asked for, or they would be empty."""
    drop_block: bool = False
    """Ask that thinking bound to an older prefix be dropped, not rejected."""
    billing_stamp: bool = False
    """Pass on the part of Claude Code's billing line that changes on every request. Only Anthropic's cache skips it."""
    cache_breakpoints: bool = False
    """Add `cache_control` for clients that have none."""
