"""Asking Ollama. Each inquiry begins with a GET, so that nothing is posted to a server that is not Ollama.

Ollama answers a prompt that is too long for its window from a part of it, and says nothing. Its `/v1` endpoints cannot
turn that off, and the size that they report is that of the part. But `/api/chat` can show a prompt as the model would
get it, without running the model, so `measure` asks that first.
"""

import re

from toolbridge.discovery.inquiry import NEVER_CUT, Facts, Fit, Inquiry, Question, size, table
from toolbridge.discovery.ollama_prompt import MARKER, marked_chat
from toolbridge.model.json import Json, as_text, maybe, need, objects, present, strings
from toolbridge.model.limits import LISTING_SECONDS, LOADING_SECONDS
from toolbridge.model.request import Request

_NUM_CTX = re.compile(r"^num_ctx\s+([1-9]\d{0,8})\s*$", re.MULTILINE)
_IMPLIED = re.compile(r"^(registry\.ollama\.ai/)?(library/)?|(:latest)?(:local)?$")


def survey(model: str) -> Inquiry[Facts]:
    window = yield from window_in_use(model)
    answer = yield _show(model)
    if answer.status == 404 and "not found" in as_text(answer.body.get("error")):
        return Facts(is_missing=True)
    shown = answer.body
    values = present(context_window=window or _window_once_loaded(model, shown))
    capabilities = strings(shown, "capabilities")
    if not capabilities:
        return Facts(values)
    values |= {"images": "vision" in capabilities, "efforts": _efforts(capabilities, shown)}
    return Facts(values, lacks_tools="tools" not in capabilities)


def window_in_use(model: str) -> Inquiry[int | None]:
    """The model's window, or None while it is not loaded."""
    answer = yield Question("/api/ps")
    need(answer.body, "models", list)
    for loaded in objects(answer.body, "models"):
        name = maybe(loaded, "model", str) or need(loaded, "name", str)
        if _shortest_name(name) == _shortest_name(model):
            return size(loaded, "context_length")
    return None


def load(model: str) -> Inquiry[int | None]:
    """Load the model, and return its window. The server's default depends on its memory, and nothing else tells it."""
    if not _is_named_cloud(model):
        yield Question("/api/generate", {"model": model, "stream": False}, LOADING_SECONDS)
    return (yield from window_in_use(model))


def measure(model: str, request: Request) -> Inquiry[Fit]:
    """Whether Ollama would cut this prompt. That loads the model. One in the cloud rejects what is too long."""
    if _is_named_cloud(model):
        return NEVER_CUT
    window = yield from window_in_use(model)
    if window is None:
        answer = yield _show(model)
        if answer.body.get("remote_host"):
            return NEVER_CUT
    is_cut = yield from _would_cut(marked_chat(model, request))
    if window is None:
        window = yield from window_in_use(model)
    return Fit(window, is_cut)


def _would_cut(chat: Json) -> Inquiry[bool | None]:
    """Whether Ollama would drop a message, or None if that cannot be told.

    The oldest is the first to go. But if its marker is not shown, the template itself may have left it out.
    """
    fitted = yield from _rendered(chat)
    if fitted is None:
        return None
    if MARKER in fitted:
        return False
    whole = yield from _rendered(chat | {"truncate": False})
    if whole is None or len(whole) <= len(fitted):
        return None
    return True


def _rendered(chat: Json) -> Inquiry[str | None]:
    """The prompt as text. The field that asks for it is not documented, and a server without it writes one token."""
    asked = {"_debug_render_only": True, "stream": False, "options": {"num_predict": 1}}
    answer = yield Question("/api/chat", chat | asked, LOADING_SECONDS)
    return maybe(table(answer.body, "_debug_info"), "rendered_template", str)


def _show(model: str) -> Question:
    return Question("/api/show", {"model": model}, LISTING_SECONDS)


def _window_once_loaded(model: str, shown: Json) -> int | None:
    """The window that the model's own settings give it. Only in the cloud is that the longest that it can have."""
    details = table(shown, "model_info")
    longest = size(details, f"{details.get('general.architecture')}.context_length")
    if shown.get("remote_host") or _is_named_cloud(model):
        return longest
    chosen = _NUM_CTX.search(maybe(shown, "parameters", str) or "")
    if chosen is None:
        return None
    window = int(chosen[1])
    return min(window, longest or window)


def _efforts(capabilities: list[str], shown: Json) -> list[str]:
    if "thinking" not in capabilities:
        return []
    always_thinks = table(shown, "details").get("family") in ("gptoss", "gpt-oss")
    return ["low", "medium", "high"] if always_thinks else ["none", "low", "medium", "high"]


def _shortest_name(model: str) -> str:
    return _IMPLIED.sub("", model.lower())


def _is_named_cloud(model: str) -> bool:
    return ":" in model and model.lower().endswith((":cloud", "-cloud"))
