"""What becomes of each type of Chat on another protocol. Its replies have fields, and no types."""

from toolbridge.protocols.base.outcomes import TypeOutcome, Types

HISTORY = Types(
    "Roles in a history",
    {TypeOutcome.TRANSLATED: "assistant developer system tool user", TypeOutcome.TEXT: "function"},
)
CONTENT = Types(
    "Content of a message",
    {TypeOutcome.TRANSLATED: "file image_url refusal text", TypeOutcome.TEXT: "input_audio"},
)
TOOLS = Types("Tools", {TypeOutcome.TRANSLATED: "function", TypeOutcome.FUNCTION: "custom"})

TABLES = [HISTORY, CONTENT, TOOLS]
