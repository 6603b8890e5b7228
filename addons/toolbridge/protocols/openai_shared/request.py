"""The request fields that Responses and Chat spell alike, once Chat's extra nesting is taken off."""

import mimetypes
from os.path import splitext

from toolbridge.model.json import Json, maybe, need, present
from toolbridge.model.parts import Media
from toolbridge.model.request import Finding, Format, Request


def read_format(shape: Json, spec: Json, request: Request) -> Format | None:
    """Read an output format. `shape` holds its type, and `spec` its schema."""
    match shape.get("type"):
        case "text" | None:
            return None
        case "json_object":
            return Format(None, original=shape)
        case "json_schema" if spec.get("schema") is not None:
            name, description = maybe(spec, "name", str) or "output", maybe(spec, "description", str)
            return Format(need(spec, "schema", dict), name, description, bool(maybe(spec, "strict", bool)), shape)
        case "json_schema":
            request.findings["format"] = Finding("malformed", "`schema` must be an object")
        case _:
            problem = "the format's `type` must be text, json_object or json_schema"
            request.findings["format"] = Finding("malformed", problem)
    return Format(None, original=shape)  # a server of the client's own protocol may know what it means


def was_replaced(own: Json | None, shape: Format | None) -> bool:
    """Whether a rule has set, replaced or removed the format that the client sent as `own`."""
    if shape is not None:
        return shape.original is None
    return own is not None and own.get("type") not in (None, "text")


def write_format(shape: Format | None, nested: bool) -> Json | None:
    if shape is None:
        return None
    if shape.schema is None:
        return {"type": "json_object"}
    spec = present(name=shape.name, description=shape.description, schema=shape.schema, strict=shape.strict)
    return {"type": "json_schema"} | ({"json_schema": spec} if nested else spec)


def read_file(file: Json, original: Json) -> Media:
    """Read an attached file. `original` is the content part, which is `file` or holds it."""
    url = maybe(file, "file_data", str) or maybe(file, "file_url", str)
    name = maybe(file, "filename", str)
    if not url:  # it has a `file_id`
        return Media("image" if original.get("type") == "input_image" else "file", "", name, original=original)
    if "file_data" in file and not url.startswith(("data:", "http:", "https:")):
        media_type = mimetypes.types_map.get(splitext(name or "")[1].lower(), "application/pdf")
        url = f"data:{media_type};base64,{url}"
    return Media("file", url, name, original=original)


def write_file(media: Media) -> Json:
    if not media.url.startswith("data:"):
        return {"file_url": media.url}
    name = media.name or "document"
    is_pdf = media.url.startswith("data:application/pdf")
    return {"filename": f"{name}.pdf" if is_pdf and not name.endswith(".pdf") else name, "file_data": media.url}


def read_grammar(spec: Json) -> tuple[str, str] | None:
    return (need(spec, "syntax", str), need(spec, "definition", str)) if "definition" in spec else None
