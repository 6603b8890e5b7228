"""Histories of a Gemini client, made from the types of Google's SDK. Those have no tags, and no required fields."""

from google.genai import types
from pydantic.alias_generators import to_snake

from tests.history.sdk_types import Maker, fields_of
from toolbridge.protocols.genai import carrying, outcomes, signatures

KINDS = list(outcomes.HISTORY.outcomes)
USUAL = ["text", "text", "functionCall", "functionResponse"]
KINDS_OF = {"user": ["text", "inlineData", "functionResponse"], "model": ["text", "functionCall"]}
ROLES = ["user", "model"] * 4 + [None, "function", "tool", "system", "USER", "MODEL", "assistant"]
NEEDED_BY_THE_API = ("name", "data", "mimeType", "fileUri", "response")
ABOUT_A_PART = [key for key in fields_of(types.Part) if key not in (*KINDS, "thought", signatures.KEY)]
SIGNATURES = [signatures.STAND_IN, "c2lnbmVk", "tb1x", carrying.write_signature([carrying.Carried("tb1.damaged", 3)])]


class Contents:
    """Toward a peer a part holds one kind, in a role that may have it. Toward another protocol, anything goes."""

    def __init__(self, random, to_peer):
        self._random, self._to_peer = random, to_peer
        self._maker = Maker(random, always=NEEDED_BY_THE_API)

    def history(self):
        contents = [self._content() for _ in range(self._random.randint(1, 10))]
        return _in_snake_case(contents) if self._random.random() < 0.3 else contents

    def _content(self):
        role = self._random.choice(ROLES)
        if not self._to_peer and self._random.random() < 0.03:
            role = "narrator"
        parts = [self._part(is_models(role)) for _ in range(self._random.randint(0, 3))]
        return {"parts": parts} | ({"role": role} if role else {})

    def _part(self, by_model):
        random = self._random
        part = {key: self._maker.field(types.Part, key) for key in self._keys(by_model)}
        if by_model and "text" in part and random.random() < 0.2:
            part["thought"] = True
        if (by_model or not self._to_peer) and random.random() < 0.2:
            part[signatures.KEY] = random.choice(SIGNATURES)
        if not self._to_peer and random.random() < 0.05:
            part["hologram"] = {"depth": 3}
        return part

    def _keys(self, by_model):
        random = self._random
        if self._to_peer:
            keys = [random.choice(KINDS_OF["model" if by_model else "user"])]
        else:
            count = random.choice([0, 1, 1, 1, 1, 1, 1, 2])
            keys = [random.choice(USUAL if random.random() < 0.6 else KINDS) for _ in range(count)]
        return keys + ([random.choice(ABOUT_A_PART)] if random.random() < 0.1 else [])


def is_models(role):
    return role in ("model", "MODEL", "assistant")


def users_texts(contents):
    for content in contents:
        if not is_models(content.get("role")):
            yield from (part["text"].strip() for part in content["parts"] if "text" in part)


def _in_snake_case(value):
    if isinstance(value, dict):
        return {to_snake(key): _in_snake_case(item) for key, item in value.items()}
    return [_in_snake_case(item) for item in value] if isinstance(value, list) else value
