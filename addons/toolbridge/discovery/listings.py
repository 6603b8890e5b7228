"""The servers that say all that is needed in one answer."""

from urllib.parse import urlencode

from toolbridge.discovery.inquiry import Facts, Inquiry, Question, known_efforts, size, table
from toolbridge.model.json import Json, as_text, maybe, need, objects, present, strings
from toolbridge.model.limits import LISTING_SECONDS


def llamacpp(model: str) -> Inquiry[Facts]:
    """Ask llama.cpp.

    A server with one model ignores the name, and one that routes among several is asked not to load any for this.
    """
    answer = yield Question(f"/props?{urlencode({'model': model, 'autoload': 'false'})}")
    if answer.status == 400 and "not found" in as_text(table(answer.body, "error").get("message")):
        return Facts(is_missing=True)
    settings = need(answer.body, "default_generation_settings", dict)
    template = table(answer.body, "chat_template_caps")
    values = present(
        context_window=size(settings, "n_ctx"),
        images=maybe(table(answer.body, "modalities"), "vision", bool),
        efforts=known_efforts(strings(template, "reasoning_effort_levels")),
    )
    return Facts(values, lacks_tools=template.get("supports_tools") is False)


def vllm(model: str) -> Inquiry[Facts]:
    answer = yield Question("/v1/models")
    entries = _by_name(answer.body, "data", "id")
    if model not in entries:
        return Facts(is_missing=True)
    entry = entries[model]
    base_model = entries.get(maybe(entry, "parent", str), {})  # a LoRA adapter has the window of its base
    return Facts(present(context_window=size(entry, "max_model_len") or size(base_model, "max_model_len")))


def lmstudio(model: str) -> Inquiry[Facts]:
    """Ask LM Studio.

    A model is named by its key, as `KEY@VARIANT`, or by a loaded instance. Only an instance has a window.
    """
    answer = yield Question("/api/v1/models")
    entries = _by_name(answer.body, "models", "key")
    for key, entry in entries.items():
        instances = objects(entry, "loaded_instances")
        named = [instance for instance in instances if instance.get("id") == model]
        if named or key == model.partition("@")[0]:
            return _lmstudio_facts(entry, named or instances)
    may_stand_in = any(entry.get("loaded_instances") for entry in entries.values())
    return Facts(is_missing=not may_stand_in)


def _lmstudio_facts(entry: Json, instances: list[Json]) -> Facts:
    """Read a model's entry.

    It never lacks tools: one that was not trained for them gets them in a format of LM Studio's own.
    """
    windows = [size(table(instance, "config"), "context_length") for instance in instances]
    capabilities = table(entry, "capabilities")
    values = present(
        context_window=min(filter(None, windows), default=None),
        images=maybe(capabilities, "vision", bool),
        efforts=known_efforts(strings(table(capabilities, "reasoning"), "allowed_options")),
    )
    return Facts(values)


def openrouter(model: str) -> Inquiry[Facts]:
    """Ask OpenRouter.

    Its list lacks presets and suffixes such as `:nitro`, so a name that is not in it may still be served.
    """
    answer = yield Question("/v1/models", seconds=LISTING_SECONDS)
    entries = _by_name(answer.body, "data", "id")
    entry = entries.get(model) or entries.get(model.partition(":")[0])
    if entry is None:
        return Facts()
    provider = table(entry, "top_provider")
    windows = [size(entry, "context_length"), size(provider, "context_length")]
    modalities = strings(table(entry, "architecture"), "input_modalities")
    values = present(
        context_window=min(filter(None, windows), default=None),
        max_output_tokens=size(provider, "max_completion_tokens"),
        images="image" in modalities if modalities else None,
        efforts=_openrouter_efforts(table(entry, "reasoning")),
    )
    parameters = strings(entry, "supported_parameters")
    return Facts(values, lacks_tools=bool(parameters) and "tools" not in parameters)


def _openrouter_efforts(reasoning: Json) -> list[str] | None:
    listed = [name for name in maybe(reasoning, "supported_efforts", list) or [] if isinstance(name, str)]
    if reasoning.get("mandatory"):
        efforts = listed or ["minimal", "low", "medium", "high", "xhigh", "max"]
        return known_efforts(name for name in efforts if name != "none")
    return known_efforts([*listed, "none"]) if listed else None


def _by_name(body: Json, list_key: str, name_key: str) -> dict[str | None, Json]:
    need(body, list_key, list)
    return {need(entry, name_key, str): entry for entry in objects(body, list_key)}
