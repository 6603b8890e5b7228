"""What becomes of each kind of part and tool of Gemini's on another protocol. A kind is the field that holds it."""

from toolbridge.protocols.base.outcomes import TypeOutcome, Types

_HOSTED_TRAFFIC = "audioTranscription codeExecutionResult executableCode toolCall toolResponse"

HISTORY = Types(
    "Parts in a history",
    {
        TypeOutcome.TRANSLATED: "fileData functionCall functionResponse inlineData text",
        TypeOutcome.TEXT: _HOSTED_TRAFFIC,
    },
)
TOOLS = Types(
    "Tools",
    {
        TypeOutcome.TRANSLATED: "functionDeclarations googleSearch googleSearchRetrieval",
        TypeOutcome.WITHHELD: (
            "codeExecution computerUse enterpriseWebSearch exaAiSearch fileSearch googleMaps mcpServers "
            "parallelAiSearch retrieval urlContext"
        ),
    },
)
REPLY = Types(
    "Parts in a reply",
    {
        TypeOutcome.TRANSLATED: "functionCall text",
        TypeOutcome.WORDS: f"{_HOSTED_TRAFFIC} fileData functionResponse inlineData",
    },
)

TABLES = [HISTORY, TOOLS, REPLY]
