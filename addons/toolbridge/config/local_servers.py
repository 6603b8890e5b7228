"""The values that an upstream gets from where it is, beneath the user's own."""

import os
import re

from toolbridge.discovery import ollama_address
from toolbridge.model.json import Json

OLLAMA_HOST = "OLLAMA_HOST"
_AT_OLLAMAS_PORT = re.compile(rf"[^/]*//[^/]*:{ollama_address.PORT}(/|$)")


def ollama_values(name: str, built_in: Json, users_own: Json) -> Json:
    """Its address from OLLAMA_HOST. And under a plain profile it is still Ollama, whose cuts must not go unseen."""
    if built_in.get("discovery") == "ollama":
        host = os.environ.get(OLLAMA_HOST, "")
        return {"base_url": ollama_address.base_url(host)} if host and "base_url" not in users_own else {}
    if name == "ollama" or _AT_OLLAMAS_PORT.match(str(users_own.get("base_url"))):
        return {"discovery": "ollama"}
    return {}
