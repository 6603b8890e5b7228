"""What becomes of each field of a request to Gemini on another protocol."""

from toolbridge.model.traits import Feature
from toolbridge.protocols.base.fields import (
    OUTPUT_LIMIT,
    OUTPUT_SCHEMA,
    STOP_SEQUENCES,
    Fields,
    dropped,
    enforced,
    hint,
    mapped,
    refused,
    restriction,
)

_STAY = "Remove it, or route this model to a genai upstream."
_SAMPLING = hint(Feature.SAMPLING, "Dropped where the profile removes it.")
_AS_TEXT = enforced("The part becomes labelled text.")

REQUEST = Fields(
    "",
    "model contents systemInstruction tools toolConfig generationConfig",
    safetySettings=dropped("The upstream's own policy applies.", []),
    labels=dropped(),
    serviceTier=dropped(),
    store=dropped("", False),
    cacheControl=dropped("These upstreams cache prefixes by themselves."),
    cachedContent=refused("Send what it holds in `contents`."),
    continuationToken=refused(_STAY),
    modelArmorConfig=refused(_STAY),
)
GENERATION = Fields(
    "generationConfig",
    "thinkingConfig",
    maxOutputTokens=OUTPUT_LIMIT,
    stopSequences=STOP_SEQUENCES,
    responseMimeType=restriction(Feature.JSON_OBJECT, "`application/json` or `text/plain`. Any other is refused."),
    responseJsonSchema=OUTPUT_SCHEMA,
    responseSchema=OUTPUT_SCHEMA,
    temperature=_SAMPLING,
    topP=_SAMPLING,
    topK=dropped(),
    seed=dropped(),
    frequencyPenalty=dropped("", 0),
    presencePenalty=dropped("", 0),
    mediaResolution=dropped(),
    enableAffectiveDialog=dropped(),
    enableEnhancedCivicAnswers=dropped(),
    modelSelectionConfig=dropped(),
    routingConfig=dropped(),
    candidateCount=refused("Send one request for each answer.", 1),
    responseLogprobs=refused(_STAY),
    logprobs=refused(_STAY),
    responseFormat=refused("Use `responseMimeType` and `responseJsonSchema`."),
    responseModalities=refused(_STAY, ["TEXT"], ["text"], ["Text"]),
    audioTimestamp=refused(_STAY),
    audioTranscriptionConfig=refused(_STAY),
    generationOutputConfig=refused(_STAY),
    imageConfig=refused(_STAY),
    speechConfig=refused(_STAY),
    translationConfig=refused(_STAY),
)
THINKING = Fields(
    "thinkingConfig",
    thinkingLevel=hint(Feature.EFFORT, "Moved to the nearest effort that the model takes."),
    thinkingBudget=mapped("Becomes an effort."),
    includeThoughts=mapped("Without it, the client gets no reasoning text."),
)
TOOL_CONFIG = Fields(
    "toolConfig",
    "functionCallingConfig",
    retrievalConfig=dropped(),
    includeServerSideToolInvocations=dropped("Searches are shown in `groundingMetadata`.", False),
)
CALLING = Fields(
    "functionCallingConfig",
    "mode allowedFunctionNames",
    streamFunctionCallArguments=dropped("Calls arrive whole.", False),
)
FUNCTION = Fields(
    "functionDeclarations",
    "name description parametersJsonSchema",
    parameters=mapped("Becomes JSON Schema."),
    response=dropped(),
    responseJsonSchema=dropped(),
    behavior=dropped("", "BLOCKING"),
)
CONTENT = Fields("contents", "role parts")
PART = Fields(
    "parts",
    "text functionCall functionResponse",
    inlineData=mapped("Audio and video become labelled text."),
    fileData=mapped("A file that is stored with Google becomes a line that says so."),
    thought=mapped("Goes back only to the upstream and model that made it."),
    thoughtSignature=mapped("Carries the envelopes."),
    executableCode=_AS_TEXT,
    codeExecutionResult=_AS_TEXT,
    toolCall=_AS_TEXT,
    toolResponse=_AS_TEXT,
    audioTranscription=_AS_TEXT,
    mediaProcessing=dropped(),
    mediaResolution=dropped(),
    partMetadata=dropped(),
    audioMetadata=dropped(),
    documentMetadata=dropped(),
    imageMetadata=dropped(),
    speechMetadata=dropped(),
    spreadsheetMetadata=dropped(),
    videoMetadata=dropped(),
)
CALL = Fields("functionCall", "id name args", partialArgs=dropped(), willContinue=dropped("", False))
RESULT = Fields("functionResponse", "id name response parts", scheduling=dropped(), willContinue=dropped("", False))

TABLES = [REQUEST, GENERATION, THINKING, TOOL_CONFIG, CALLING, FUNCTION, CONTENT, PART, CALL, RESULT]
