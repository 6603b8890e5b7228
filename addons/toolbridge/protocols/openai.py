"""The request fields that Responses and Chat spell alike, once Chat's extra nesting is taken off."""

import mimetypes
from os.path import splitext

from toolbridge.model.json import Json, Malformed, maybe, need, present
from toolbridge.model.parts import Media, Opaque
from toolbridge.model.request import Format, Request
from toolbridge.protocols.fields import unknown_content


def read_format(kind: object, spec: Json) -> Format | None:
    match kind:
        case "json_schema":
            name, description = maybe(spec, "name", str) or "output", maybe(spec, "description", str)
            return Format(need(spec, "schema", dict), name, description, bool(maybe(spec, "strict", bool)))
        case "json_object":
            return Format(None)
        case "text" | None:
            return None
    raise Malformed("the format's `type` must be text, json_object or json_schema")


def write_format(shape: Format | None, nested: bool) -> Json | None:
    if shape is None:
        return None
    if shape.schema is None:
        return {"type": "json_object"}
    spec = present(name=shape.name, description=shape.description, schema=shape.schema, strict=shape.strict)
    return {"type": "json_schema"} | ({"json_schema": spec} if nested else spec)


def read_file(file: Json, request: Request) -> Media | Opaque:
    url = maybe(file, "file_data", str) or maybe(file, "file_url", str)
    if not url:
        return unknown_content(file, request, "a `file_id`, which names a file stored at OpenAI,")
    name = maybe(file, "filename", str)
    if "file_data" in file and not url.startswith(("data:", "http:", "https:")):
        url = f"data:{mimetypes.types_map.get(splitext(name or '')[1].lower(), 'application/pdf')};base64,{url}"
    return Media("file", url, name)


def write_file(media: Media) -> Json:
    if not media.url.startswith("data:"):
        return {"file_url": media.url}
    name = media.name or "document"
    is_pdf = media.url.startswith("data:application/pdf")
    return {"filename": f"{name}.pdf" if is_pdf and not name.endswith(".pdf") else name, "file_data": media.url}


def read_grammar(spec: Json) -> tuple[str, str] | None:
    return (need(spec, "syntax", str), need(spec, "definition", str)) if "definition" in spec else None
