"""What becomes of each type of Messages on another protocol."""

from toolbridge.protocols.base.outcomes import TypeOutcome, Types

_HOSTED_BLOCKS = """
    advisor_tool_result bash_code_execution_tool_result code_execution_tool_result container_upload fallback
    mcp_tool_listing mcp_tool_result mcp_tool_use text_editor_code_execution_tool_result tool_search_tool_result
    web_fetch_tool_result
"""

HISTORY = Types(
    "Blocks in a history",
    {
        TypeOutcome.TRANSLATED: """
            compaction document image redacted_thinking search_result text thinking tool_addition tool_reference
            tool_removal tool_result tool_use web_search_tool_result
        """,
        TypeOutcome.TEXT: f"browser_state server_tool_use {_HOSTED_BLOCKS}",
    },
)
TOOLS = Types(
    "Tools",
    {
        TypeOutcome.TRANSLATED: "custom web_search_20250305 web_search_20260209 web_search_20260318",
        TypeOutcome.FUNCTION: """
            bash_20241022 bash_20250124 browser_toolset_20260801 computer_20241022 computer_20250124 computer_20251124
            computer_toolset_20260801 memory_20250818 text_editor_20241022 text_editor_20250124 text_editor_20250429
            text_editor_20250728 wait_20261101
        """,
        TypeOutcome.WITHHELD: """
            advisor_20260301 code_execution_20250522 code_execution_20250825 code_execution_20260120
            code_execution_20260521 mcp_toolset tool_search_tool_bm25 tool_search_tool_bm25_20251119
            tool_search_tool_regex tool_search_tool_regex_20251119 web_fetch_20250910 web_fetch_20260209
            web_fetch_20260309 web_fetch_20260318
        """,
    },
)
REPLY = Types(
    "Blocks in a reply",
    {
        TypeOutcome.TRANSLATED: "redacted_thinking text thinking tool_use web_search_tool_result",
        TypeOutcome.WORDS: f"compaction server_tool_use {_HOSTED_BLOCKS}",
    },
)
EVENTS = Types(
    "Events and deltas",
    {
        TypeOutcome.TRANSLATED: """
            citations_delta content_block_delta content_block_start content_block_stop input_json_delta message_delta
            message_start message_stop signature_delta text_delta thinking_delta
        """,
        TypeOutcome.IGNORED: "compaction_delta",
    },
)

TABLES = [HISTORY, TOOLS, REPLY, EVENTS]
