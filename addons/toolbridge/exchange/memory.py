"""What the bridge remembers from one request to the next. All of it is harmless to lose.

One `Memory` lasts as long as the process, through reloads of the settings. It does no I/O and reads no clock: each
call is given the exchange's present time. Everything in it is held by a `Store`, so it has a bound and a lifetime.

A target's profile is looked up in layers, of which the first that has a key wins:

1. the user's own settings
2. what was learned from the upstream's rejections
3. what was discovered by asking the upstream about its model
4. the built-in profile
"""

import json
import re
from collections import OrderedDict
from dataclasses import dataclass, replace

from toolbridge.model.json import Json
from toolbridge.model.limits import (
    DISCOVERED_SECONDS,
    LEARNED_SECONDS,
    LONGEST_REST,
    MAX_DESCRIPTIONS,
    MAX_FILE_TEXTS,
    MAX_REMEMBERED,
    MEDIA_SECONDS,
    UNDESCRIBED_SECONDS,
    UNREAD_SECONDS,
)
from toolbridge.profile import Target
from toolbridge.rules.media.pdf import Extract


@dataclass(slots=True)
class Clock:
    """The present time of one exchange, in seconds. The exchange sets it before its work goes on."""

    now: float = 0.0


class Store[K, V]:
    """A mapping that holds at most `most` entries, each for `lifetime` seconds. The least recently used goes first."""

    def __init__(self, most: int, lifetime: float) -> None:
        self._most = most
        self._lifetime = lifetime
        self._entries: OrderedDict[K, tuple[V, float]] = OrderedDict()  # each value, and when it expires

    def get(self, key: K, now: float) -> V | None:
        entry = self._entries.get(key)
        if entry is None:
            return None
        value, expires_at = entry
        if now >= expires_at:
            del self._entries[key]
            return None
        self._entries.move_to_end(key)
        return value

    def put(self, key: K, value: V, now: float) -> None:
        self._entries[key] = (value, now + self._lifetime)
        self._entries.move_to_end(key)
        if len(self._entries) > self._most:
            self._entries.popitem(last=False)

    def forget(self, key: K) -> None:
        self._entries.pop(key, None)

    def items(self, now: float) -> list[tuple[K, V]]:
        return [(key, value) for key, (value, expires_at) in self._entries.items() if now < expires_at]


@dataclass(frozen=True, slots=True)
class Subject:
    """What a memory is about. It holds the address, so an upstream that is pointed elsewhere starts afresh."""

    upstream: str
    base_url: str
    protocol: str
    model: str
    key: str | None = None  # the name of its variable, or a digest of a client's own

    @classmethod
    def of(cls, target: Target, key: str | None = None) -> "Subject":
        profile = target.profile
        return cls(target.upstream, profile.connection.base_url, profile.protocol, target.model, key)


def as_settings(subject: Subject, values: Json) -> str:
    """Profile values as a line of the settings file, and the table that it goes in."""
    is_bare = re.fullmatch(r"[A-Za-z0-9_-]+", subject.upstream)
    table = subject.upstream if is_bare else json.dumps(subject.upstream)
    glob = re.sub(r"[*?[]", r"[\g<0>]", subject.model)
    return f"under [upstreams.{table}]: models.{json.dumps(glob)} = {as_toml(values)}"


def as_toml(value: object) -> str:
    """A profile's value in TOML, which spells all but a table as JSON does."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {as_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value)


class Memory:
    """Every store that outlives a request."""

    def __init__(self) -> None:
        # Both hold profile values, as the settings file would have them.
        self.learned = Store[Subject, Json](MAX_REMEMBERED, LEARNED_SECONDS)  # for each model and key
        self.discovered = Store[Subject, Json](MAX_REMEMBERED, DISCOVERED_SECONDS)  # for each model, with no key
        # Until when a provider or one of its keys rests, by its name, its address and the key's variable.
        self.rests = Store[tuple[str, str, str | None], float](MAX_REMEMBERED, LONGEST_REST)
        # These go by a file's fingerprint, or by the model that describes an image and the image's fingerprint.
        self.file_texts = Store[bytes, Extract](MAX_FILE_TEXTS, MEDIA_SECONDS)
        self.unread_files = Store[bytes, Extract](MAX_FILE_TEXTS, UNREAD_SECONDS)
        self.descriptions = Store[tuple[str, bytes], str](MAX_DESCRIPTIONS, MEDIA_SECONDS)
        self.undescribed = Store[tuple[str, bytes], bool](MAX_DESCRIPTIONS, UNDESCRIBED_SECONDS)

    def learned_settings(self, now: float) -> list[str]:
        """All that has been learned, with a line for each model that says what to put in the settings file."""
        return list(dict.fromkeys(as_settings(subject, values) for subject, values in self.learned.items(now)))

    def informed(self, target: Target, key: str | None, now: float) -> Target:
        """`target`, with what is known of its model laid over the built-in profile and under the user's settings."""
        discovered = self.discovered.get(Subject.of(target), now) or {}
        learned = self.learned.get(Subject.of(target, key), now) or {}
        profile = target.profile
        known = {name: value for name, value in (discovered | learned).items() if name not in profile.set_by_user}
        if not known:
            return target
        return replace(target, profile=profile.with_values(known))
