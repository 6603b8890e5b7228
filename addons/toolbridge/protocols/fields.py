"""Every field of a request has one declared outcome when it is translated.

Each protocol declares them in tables. The readers act on the tables and the docs are made from them.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

from toolbridge.model.errors import Code, Failure
from toolbridge.model.json import Json
from toolbridge.model.parts import Opaque
from toolbridge.model.profile import ProtocolName
from toolbridge.model.request import Request

type Outcome = Literal["mapped", "enforced", "dropped", "refused"]


@dataclass(frozen=True, slots=True)
class Field:
    outcome: Outcome
    note: str = ""  # of a refusal: what to do instead
    harmless: tuple[Any, ...] = ()  # values that ask for nothing
    on: dict[str, Outcome] = field(default_factory=dict)  # upstream protocols where the outcome differs

    def toward(self, upstream: ProtocolName) -> Outcome:
        return self.on.get(upstream, self.outcome)


def mapped(note: str = "", **on: Outcome) -> Field:
    return Field("mapped", note, on=on)


def enforced(note: str, **on: Outcome) -> Field:
    return Field("enforced", note, on=on)


def dropped(note: str = "", *harmless: Any) -> Field:
    return Field("dropped", note, harmless)


def refused(note: str, *harmless: Any) -> Field:
    return Field("refused", note, (False, "", [], {}, *harmless))


class Fields:
    """The fields of one kind of object. Those in `plain` are simply mapped, and any that is not listed is dropped."""

    def __init__(self, path: str, plain: str = "", /, **table: Field) -> None:
        self.path = path
        self.table = dict.fromkeys(plain.split(), mapped()) | table
        self._quiet = {
            name for name, rule in self.table.items() if {rule.outcome, *rule.on.values()} <= {"mapped", "enforced"}
        }

    def name(self, key: str) -> str:
        return f"{self.path}.{key}" if self.path else key

    def review(self, value: Json, request: Request) -> Json | None:
        """Give each field its outcome. Toward the client's own protocol there is none, and `value` is kept as raw."""
        if request.native:
            return value
        if not self._quiet.issuperset(value):
            for key, given in value.items():
                rule = self.table.get(key, _UNKNOWN)
                if given is None or given in rule.harmless:
                    continue
                match rule.toward(request.upstream):
                    case "dropped":
                        request.notice(self.name(key))
                    case "refused":
                        problem = f"`{self.name(key)}` has no equivalent in the {request.upstream} protocol."
                        raise Failure(Code.unsupported_field, f"{problem} {rule.note}")
        return None


def unknown_content(value: Json, request: Request, what: str | None = None) -> Opaque:
    """The model may need to see it, so it is never dropped."""
    if request.native:
        return Opaque(value)
    what = what or f"content of type `{value.get('type')}`"
    raise Failure(Code.unsupported_content, f"{what} cannot be translated. Remove it, or {_stay(request)}")


def unknown_tool(value: Json, request: Request) -> Opaque:
    if request.native:
        return Opaque(value)
    problem = f"the hosted tool `{value.get('type')}` cannot be translated."
    raise Failure(Code.unsupported_tool, f"{problem} Remove it, or {_stay(request)}")


def _stay(request: Request) -> str:
    return f"route this model to a {request.client} upstream."


_UNKNOWN = dropped()
