"""The list of models. Anthropic's is at the same path, so one body has what each client looks for."""

from toolbridge.model.json import Json

_EVERY_MODEL = {
    "object": "model",
    "type": "model",
    "created": 0,
    "created_at": "1970-01-01T00:00:00Z",
    "owned_by": "toolbridge",
    "lifecycle": "active",
}


def write_models(names: list[str]) -> Json:
    return {
        "object": "list",
        "data": [{"id": name, "display_name": name, **_EVERY_MODEL} for name in names],
        "models": [],  # Codex reads this, and any entry would replace its own catalogue
        "first_id": names[0] if names else None,
        "last_id": names[-1] if names else None,
        "has_more": False,
    }
