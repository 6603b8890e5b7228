"""What Gemini's protocol can express, and the keys of a profile that only it reads."""

from pydantic import Field

from toolbridge.model.effort import Effort
from toolbridge.model.traits import Feature, MediaTraits, SearchAbility, SearchTraits, Traits
from toolbridge.profile.sections import Section

TRAITS = Traits(
    name="genai",
    carries={
        Feature.EFFORT: ("thinkingConfig",),
        Feature.SAMPLING: ("temperature", "topP"),
        Feature.THINKING_DISPLAY: ("thinkingConfig",),
        Feature.JSON_OBJECT: ("responseMimeType",),
        Feature.OUTPUT_LIMIT: ("maxOutputTokens",),
        Feature.OUTPUT_SCHEMA: ("responseJsonSchema", "responseSchema", "responseMimeType"),
        Feature.STOP_SEQUENCES: ("stopSequences",),
        Feature.TOOL_CHOICE: ("toolConfig",),
    },
    search=SearchTraits(
        ability=SearchAbility(
            allow_list="none", block_list="none", both_lists=False, most_domains=None, use_limit="once", cached=False
        ),
        tool_name=None,
        shown=False,
        needs_titles=False,
        fails_extra_uses=False,
        replays_foreign=False,
    ),
    media=MediaTraits(
        image_types=None,
        file_types=frozenset({"application/pdf", "application/json", "text/plain", "text/csv", "text/html"}),
        file_addresses=True,
    ),
    alternates=True,
    tool_kinds=frozenset({"function"}),
    standard_tool_kinds=frozenset({"function"}),
    max_call_id_length=64,
    returns_reasoning=False,
    takes_blank_stops=True,
    strict_needs_closed_schema=False,
    heeds_choice_none=True,
)


class GenaiDialect(Section):
    """Only on Gemini's protocol"""

    thinking_budgets: dict[Effort, int] = Field(default={})
    """The budget of tokens to send for each effort, where the model takes no thinking level."""
    media_in_results: bool | None = None
    """Whether a function's result may hold images and files. If not, they follow it. Unset, only a peer's stay."""
    call_ids: bool = True
    """Whether calls and results may have an id. If not, they pair up by their order."""
