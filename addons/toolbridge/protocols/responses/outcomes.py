"""What becomes of each type of Responses on another protocol."""

from toolbridge.protocols.base.outcomes import TypeOutcome, Types

_CALLS = "apply_patch_call computer_call custom_tool_call function_call local_shell_call shell_call tool_search_call"
_OUTPUTS = """
    apply_patch_call_output computer_call_output custom_tool_call_output function_call_output local_shell_call_output
    shell_call_output tool_search_output
"""
_HOSTED_ITEMS = """
    clock_call clock_call_output code_interpreter_call current_time_reminder file_search_call image_generation_call
    mcp_approval_request mcp_approval_response mcp_call mcp_list_tools multi_agent_call multi_agent_call_output program
    program_output reasoning_deadline video_metadata_call video_metadata_call_output video_read_call
    video_read_call_output
"""


def _events(stems: str, states: str) -> str:
    return " ".join(f"response.{stem}.{state}" for stem in stems.split() for state in states.split())


HISTORY = Types(
    "Items in a history",
    {
        TypeOutcome.TRANSLATED: f"""
            additional_tools agent_message compaction_trigger configuration_update message reasoning web_search_call
            {_CALLS} {_OUTPUTS}
        """,
        TypeOutcome.TEXT: _HOSTED_ITEMS,
        TypeOutcome.REFUSED: "compaction item_reference",
    },
)
CONTENT = Types(
    "Content of a message or an output",
    {
        TypeOutcome.TRANSLATED: "input_file input_image input_text output_text refusal",
        TypeOutcome.TEXT: "input_audio input_video_reference",
    },
)
TOOLS = Types(
    "Tools",
    {
        TypeOutcome.TRANSLATED: """
            function web_search web_search_2025_08_26 web_search_preview web_search_preview_2025_03_11
        """,
        TypeOutcome.FUNCTION: """
            apply_patch computer computer_use_preview custom local_shell namespace shell tool_search
        """,
        TypeOutcome.WITHHELD: """
            clock code_interpreter file_search image_generation mcp programmatic_tool_calling video_read
        """,
    },
)
REPLY = Types(
    "Items in a reply",
    {
        TypeOutcome.TRANSLATED: f"message reasoning web_search_call {_CALLS}",
        TypeOutcome.WORDS: f"""
            additional_tools agent_message compaction configuration_update {_OUTPUTS} {_HOSTED_ITEMS}
        """,
    },
)
EVENTS = Types(
    "Events",
    {
        TypeOutcome.TRANSLATED: f"""
            error response.completed response.created response.failed response.in_progress response.incomplete
            response.content_part.done response.output_text.annotation.added {_events("output_item", "added done")}
            {_events("custom_tool_call_input function_call_arguments output_text refusal", "delta done")}
            {_events("reasoning_summary_text reasoning_text", "delta")}
        """,
        TypeOutcome.IGNORED: f"""
            response.queued response.content_part.added response.compaction.compacting
            {_events("reasoning_summary_text reasoning_text", "done")} {_events("reasoning_summary_part", "added done")}
            {_events("audio audio.transcript code_interpreter_call_code mcp_call_arguments", "delta done")}
            {_events("shell_call_command", "added delta done")} {_events("shell_call_output_content", "delta done")}
            {_events("file_search_call web_search_call", "in_progress searching completed")}
            {_events("code_interpreter_call", "in_progress interpreting completed")}
            {_events("image_generation_call", "in_progress generating partial_image completed")}
            {_events("mcp_call mcp_list_tools", "in_progress completed failed")}
        """,
    },
)

TABLES = [HISTORY, CONTENT, TOOLS, REPLY, EVENTS]
