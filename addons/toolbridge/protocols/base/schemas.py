"""Short ways to write the schemas of tools that a vendor defines, and that other models must have described."""

from toolbridge.model.json import Json


def record(required: str = "", /, **properties: Json) -> Json:
    """An object. `required` names the properties that it must have, with spaces between them."""
    return {"type": "object", "properties": properties, "required": required.split()}


def string(description: str) -> Json:
    return {"type": "string", "description": description}


def integer(description: str) -> Json:
    return {"type": "integer", "description": description}


def one_of(values: str) -> Json:
    return {"type": "string", "enum": values.split()}


def list_of(kind: str | Json, description: str) -> Json:
    return {"type": "array", "items": {"type": kind} if isinstance(kind, str) else kind, "description": description}
