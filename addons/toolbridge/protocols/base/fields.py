"""Every field of a request has one declared outcome when the upstream speaks another protocol.

Each protocol declares them in tables. Its reader notes what it finds, `rules.crossing` acts on that, and the docs are
made from the tables.
"""

from dataclasses import dataclass
from typing import Any, Literal

from toolbridge.model.json import Json
from toolbridge.model.request import Finding, Request
from toolbridge.model.traits import Feature, Traits

type Outcome = Literal["mapped", "enforced", "dropped", "refused"]


@dataclass(frozen=True, slots=True)
class Field:
    outcome: Outcome
    note: str = ""  # of a refusal: what to do instead
    harmless: tuple[Any, ...] = ()  # values that ask for nothing
    unless: Feature | None = None  # toward an upstream that carries this, it is mapped

    def toward(self, upstream: Traits) -> Outcome:
        return "mapped" if self.unless in upstream.carries else self.outcome


def mapped(note: str = "") -> Field:
    return Field("mapped", note)


def hint(feature: Feature, note: str = "") -> Field:
    """A field that is mapped where the upstream carries `feature`, and dropped elsewhere."""
    return Field("dropped", note, unless=feature)


def restriction(feature: Feature, note: str = "") -> Field:
    """A field that is mapped where the upstream carries `feature`, and enforced by the bridge elsewhere."""
    return Field("enforced", note, unless=feature)


def enforced(note: str) -> Field:
    return Field("enforced", note)


def dropped(note: str = "", *harmless: Any) -> Field:
    return Field("dropped", note, harmless)


def refused(note: str, *harmless: Any) -> Field:
    return Field("refused", note, (False, "", [], {}, *harmless))


# Fields that several protocols have, each under a name of its own.
EFFORT = hint(Feature.EFFORT, "Moved to the nearest that the model takes.")
OUTPUT_LIMIT = restriction(Feature.OUTPUT_LIMIT, "Clamped to the model's limit. Enforced where it cannot be sent.")
OUTPUT_SCHEMA = restriction(
    Feature.OUTPUT_SCHEMA, "The answer is validated. Where it cannot be sent, the model is told it."
)
STOP_SEQUENCES = restriction(Feature.STOP_SEQUENCES, "The bridge cuts the text where the upstream takes too few.")

_UNKNOWN = dropped()


class Fields:
    """The fields of one kind of object. Those in `plain` are simply mapped, and any that is not listed is dropped."""

    def __init__(self, path: str, plain: str = "", /, **table: Field) -> None:
        self.path = path
        self.table = dict.fromkeys(plain.split(), mapped()) | table
        self._never_lost = {key for key, field in self.table.items() if field.outcome in ("mapped", "enforced")}

    def name(self, key: str) -> str:
        return f"{self.path}.{key}" if self.path else key

    def review(self, value: Json, request: Request) -> Json:
        """Add to the request's findings each field of `value` that another protocol might lose. Returns `value`."""
        if self._never_lost.issuperset(value):
            return value
        for key, given in value.items():
            field = self.table.get(key, _UNKNOWN)
            if field.outcome in ("dropped", "refused") and given is not None and given not in field.harmless:
                request.findings[self.name(key)] = Finding(field.outcome, field.note, field.unless)
        return value
