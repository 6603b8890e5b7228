"""The unions of the installed SDKs, and values that are made from their members."""

import base64
import collections.abc
from enum import Enum
from functools import cache
from importlib import import_module
from types import NoneType, UnionType
from typing import Annotated, Literal, Required, TypeAliasType, Union, get_args, get_origin

import typing_extensions

from tests.media import samples

_ANTHROPIC, _RESPONSES, _CHAT = "anthropic.types", "openai.types.responses", "openai.types.chat"


def _anthropic(*names):
    return [path for name in names for path in (f"{_ANTHROPIC}.{name}", f"{_ANTHROPIC}.beta.Beta{name}")]


def _openai(*names):
    return [path for name in names for path in (f"{_RESPONSES}.{name}", f"openai.types.beta.Beta{name}")]


# By protocol and by the title of its table of outcomes.
UNIONS = {
    ("messages", "Blocks in a history"): [
        *_anthropic("ContentBlockParam"),
        f"{_ANTHROPIC}.tool_result_block_param.Content",
        f"{_ANTHROPIC}.beta.beta_tool_result_block_param.Content",
    ],
    ("messages", "Tools"): _anthropic("ToolUnionParam"),
    ("messages", "Blocks in a reply"): _anthropic("ContentBlock"),
    ("messages", "Events and deltas"): _anthropic("RawMessageStreamEvent", "RawContentBlockDelta"),
    ("responses", "Items in a history"): _openai("ResponseInputItemParam"),
    ("responses", "Content of a message or an output"): [
        *_openai("ResponseInputContentParam", "ResponseFunctionCallOutputItemParam"),
        f"{_RESPONSES}.response_user_input_content_param.ResponseUserInputContentParam",
        f"{_RESPONSES}.response_output_message_param.Content",
    ],
    ("responses", "Tools"): _openai("ToolParam"),
    ("responses", "Items in a reply"): _openai("ResponseOutputItem"),
    ("responses", "Events"): _openai("ResponseStreamEvent"),
    ("chat", "Roles in a history"): [f"{_CHAT}.ChatCompletionMessageParam"],
    ("chat", "Content of a message"): [
        f"{_CHAT}.ChatCompletionContentPartParam",
        f"{_CHAT}.chat_completion_assistant_message_param.ContentArrayOfContentPart",
    ],
    ("chat", "Tools"): [f"{_CHAT}.ChatCompletionToolUnionParam"],
}


def alternatives(annotation):
    """The members of a union, through its aliases and wrappers. Any other type is its own one member."""
    if isinstance(annotation, TypeAliasType | typing_extensions.TypeAliasType):
        return alternatives(annotation.__value__)
    if get_origin(annotation) in (Annotated, Required):
        return alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [member for argument in get_args(annotation) for member in alternatives(argument)]
    return [annotation]


@cache
def fields_of(member):
    """Each field's type, and whether it is required."""
    if hasattr(member, "model_fields"):
        member.model_rebuild()
        return {each.alias or name: (each.annotation, each.is_required()) for name, each in member.model_fields.items()}
    hints = typing_extensions.get_type_hints(member, include_extras=True)
    return {name: (hint, get_origin(hint) is Required) for name, hint in hints.items()}


def _is_object(annotation):
    return hasattr(annotation, "model_fields") or typing_extensions.is_typeddict(annotation)


@cache
def members(protocol, title):
    """A union's members, each beside the name of its type or role. One name may have several."""
    found = []
    for path in UNIONS[protocol, title]:
        module, _, name = path.rpartition(".")
        for member in filter(_is_object, alternatives(getattr(import_module(module), name))):
            fields = fields_of(member)
            tag, _ = fields.get("type") or fields["role"]
            found += [(name, member) for each in alternatives(tag) for name in get_args(each)]
    return found


def _named_once(tools):
    """No vendor takes two tools of one name in one list, so no conversation has them."""
    by_name = {tool.get("name", place) if isinstance(tool, dict) else place: tool for place, tool in enumerate(tools)}
    return list(by_name.values())


class Maker:
    """Makes values of the SDKs' types from a `random.Random`. Every text is new, and call ids often repeat."""

    _CALL_IDS = ("call_a", "call_b", "call_c", "bad id!")
    _ARGUMENTS = ('{"path": "a"}', '{"path": "cut', "", "[1]", "not JSON")
    _FILE_ADDRESSES = ("https://tides.example/a.png", "gs://tides/a.png")
    _USUAL_FIELDS = ("type", "content", "call_id", "image_url", "file_data")

    def __init__(self, random, leave_out=(), optional=0.4, always=_USUAL_FIELDS):
        """`leave_out` names fields and types that are never made, unless they are required.

        `always` names optional fields that are always made.
        """
        self._random, self._leave_out, self._optional, self._always = random, set(leave_out), optional, always
        self._made = 0

    def words(self):
        self._made += 1
        return f'Said "{self._made}".'

    def object(self, member, name=None, depth=0):
        made = {}
        fields = fields_of(member)
        for key, (annotation, is_required) in fields.items():
            is_wanted = key not in self._leave_out and depth < 4 and self._random.random() < self._optional
            if is_required or is_wanted or key in self._always:
                made[key] = self._value(annotation, key, depth)
        if made.get("type") == "tool_use":
            made["id"] = self._random.choice(self._CALL_IDS)
        if name:
            made["type" if "type" in fields else "role"] = name
        return made

    def field(self, member, key):
        """A value for one field of an object."""
        annotation, _ = fields_of(member)[key]
        return self._value(annotation, key, depth=0)

    def _value(self, annotation, key, depth):
        options = [each for each in alternatives(annotation) if each is not NoneType and not self._is_left_out(each)]
        kind = self._random.choice(options or alternatives(annotation))
        origin = get_origin(kind) or kind
        if origin is Literal:
            return self._random.choice(get_args(kind))
        if isinstance(kind, type) and issubclass(kind, Enum):
            return self._random.choice(list(kind)).value
        if kind is bytes:  # as Google's SDK spells them
            return base64.urlsafe_b64encode(samples.png()).decode()
        if _is_object(kind):
            return self.object(kind, depth=depth + 1)
        if origin in (dict, object):
            return {}
        if origin in (list, collections.abc.Iterable, collections.abc.Sequence) or "Sequence" in str(origin):
            entries = [self._value(get_args(kind)[0], key, depth + 1) for _ in range(self._random.randint(0, 2))]
            return _named_once(entries) if key == "tools" else entries
        if origin in (bool, int, float):
            return origin(1)
        return self._string(key)

    def _is_left_out(self, kind):
        tag = fields_of(kind).get("type") if _is_object(kind) else None
        return bool(tag and self._leave_out & {name for each in alternatives(tag[0]) for name in get_args(each)})

    def _string(self, key):
        match key:
            case "call_id" | "tool_use_id" | "tool_call_id" | "id":
                return self._random.choice(self._CALL_IDS)
            case "arguments":
                return self._random.choice(self._ARGUMENTS)
            case "name" | "tool_name" | "namespace" | "toolset_name":
                return self._random.choice(["read", "write", "no such tool"])
            case "data" | "result":
                return samples.encoded(samples.png())
            case "image_url" | "url" | "file_data" | "audio_url":
                return f"data:image/png;base64,{samples.encoded(samples.png())}"
            case "allowed_domains":
                return self._random.choice(["tides.example", "moon.example"])
            case "mimeType":
                return self._random.choice(["image/png", "image/png", "application/pdf", "audio/wav", "text/plain"])
            case "fileUri":
                return self._random.choice(self._FILE_ADDRESSES)
            case "text" | "content" if self._random.random() < 0.15:
                return self._random.choice(["", " \n"])
        return self.words()
