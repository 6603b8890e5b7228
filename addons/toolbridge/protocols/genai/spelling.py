"""Google's API is defined in protobuf, whose JSON can spell one request in several ways. Readers see only one."""

import re

from toolbridge.model.json import Json, Malformed, maybe, objects

_WORD_BREAK = re.compile(r"(?<=[a-z0-9])_([a-z])")
# A part has just one of these.
_KINDS = (
    "text",
    "inlineData",
    "fileData",
    "executableCode",
    "codeExecutionResult",
    "toolCall",
    "toolResponse",
    "functionResponse",
    "functionCall",
)


def camel(value: Json) -> Json:
    """`value` with its own keys in camelCase. The Python SDK sends some in snake_case."""
    if "_" not in "".join(value):
        return value
    renamed: Json = {}
    for key, item in value.items():
        name = camel_name(key)
        if renamed.get(name) is None:
            renamed[name] = item
        elif item not in (None, renamed[name]):
            raise Malformed(f"`{name[:100]}` is given twice, in camelCase and in snake_case")
    return renamed


def camel_name(name: str) -> str:
    return _WORD_BREAK.sub(lambda match: match[1].upper(), name)


def member(holder: Json, key: str) -> Json:
    """An object, in camelCase. An absent one is empty."""
    return camel(maybe(holder, key, dict) or {})


def members(holder: Json, key: str) -> list[Json]:
    """A list of objects, each in camelCase. One object by itself counts as a list, as in Google's own examples."""
    value = holder.get(key)
    if type(value) is dict:
        return [camel(value)]
    return [camel(each) for each in objects(holder, key)]


def plain_parts(content: Json) -> list[Json]:
    """The parts of a content, each of one kind and with no empty fields. The SDKs' types allow both."""
    parts = []
    for part in members(content, "parts"):
        if len(part) == 1 and None not in part.values():
            parts.append(part)
            continue
        filled = {key: value for key, value in part.items() if value is not None and value is not False}
        if filled:
            parts += _one_for_each_kind(filled)
    return parts


def _one_for_each_kind(part: Json) -> list[Json]:
    """Split a part that holds several kinds.

    A text keeps the mark of a thought, and the last kind keeps all other fields, such as a signature.
    """
    kinds = [kind for kind in _KINDS if kind in part]
    if len(kinds) < 2:
        return [part]
    last = dict(part)
    earlier = [{kind: last.pop(kind)} for kind in kinds[:-1]]
    if "text" in part and "thought" in part:
        earlier[0]["thought"] = last.pop("thought")
    return [*earlier, last]


def standard_base64(data: str) -> str:
    """Bytes as the other protocols spell them. Google's take the URL-safe alphabet too, and the Python SDK uses it."""
    data = data.replace("\n", "")
    return data.replace("-", "+").replace("_", "/") + "=" * (-len(data) % 4)
