"""Settings that were written when the `gemini` profile spoke Chat. They still mean Google's Chat layer."""

from toolbridge.model.json import Json
from toolbridge.profile.sections import BodyEdits
from toolbridge.protocols.chat import Chat

_CHAT_FIELDS = ("n", "stop", "user")  # those whose spelling does not show that they are Chat's


def current_name(profile: str, table: Json) -> str:
    """The profile that a user's table builds on, where it names `profile`."""
    if profile != "gemini":
        return profile
    models = table.get("models")
    tables = [table, *(models.values() if isinstance(models, dict) else ())]
    return "gemini-chat" if any(isinstance(each, dict) and _is_for_chat(each) for each in tables) else profile


def _is_for_chat(table: Json) -> bool:
    """Whether a table has the Chat layer's address, a key that only Chat reads, or an edit of one of Chat's fields."""
    steps = str(table.get("base_url")).partition("?")[0].split("/")[3:]
    if "openai" in steps or "completions" in steps or table.get("protocol") == Chat.traits.name:
        return True
    if not table.keys().isdisjoint(Chat.dialect.model_fields):
        return True
    edits = [table[key] for key in BodyEdits.model_fields if isinstance(table.get(key), (dict, list))]
    return any("_" in str(field) or field in _CHAT_FIELDS for edit in edits for field in edit)
