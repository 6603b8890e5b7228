"""From an upstream's rejection to the profile values that may get the request accepted.

wire/wordings.toml holds the words and most of the values. The functions here make those that depend on what the
message says, or on what was sent.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from toolbridge.model.effort import EFFORTS
from toolbridge.model.errors import Failure, Sent
from toolbridge.model.json import Json
from toolbridge.model.limits import LEAST_OUTPUT
from toolbridge.model.parts import Media, Reasoning, Search
from toolbridge.model.request import Request
from toolbridge.profile import Profile
from toolbridge.protocols import PROTOCOLS
from toolbridge.rules.settings.window import limit_in
from toolbridge.wire.wordings import Groups, droppable_hints, number, rejections_in

_COMMON_EFFORTS = ("low", "medium", "high")
_LIST_OF_VALUES = re.compile(
    r"(?:\b(?:supported|valid|allowed) (?:values|types|levels|efforts)|(?:must|should) be|one of|please use)(.{0,200})",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class Adjustment:
    """Profile values to ask again with."""

    facts: Json = field(default_factory=dict)  # about the model. They are remembered if they work.
    once: Json = field(default_factory=dict)  # for this request alone

    @property
    def values(self) -> Json:
        return self.facts | self.once


@dataclass(frozen=True, slots=True)
class _Case:
    """One wording that was found in one rejection."""

    message: str
    groups: Groups
    fields: list[str]  # those that the wording stands for, where it does not spell them
    sent: Sent
    profile: Profile

    @property
    def output_limit(self) -> int:
        return limit_in(self.sent.body, self.sent.request, self.profile) or 0

    def fields_sent(self) -> Json:
        """The body's fields as a profile's edits see them. A protocol may nest some of them."""
        seen: Json = {}

        def look(fields: Json) -> Json:
            seen.update(fields)
            return fields

        PROTOCOLS[self.profile.protocol].edit_body(self.sent.body, look)
        return seen


def adjustments_for(failure: Failure, profile: Profile) -> Iterator[Adjustment]:
    """Each adjustment that the failure's words call for and that would change the request, the likeliest first."""
    if failure.sent is None or not failure.reported or failure.status in (401, 429):
        return
    current = profile.values()
    for rejection, groups in rejections_in(f"{failure.kind or ''} {failure.message}"):
        if rejection.sent and not _HELD[rejection.sent](failure.sent.request):
            continue
        adjustment = Adjustment(rejection.set)
        if rejection.derive:
            case = _Case(failure.message, groups, rejection.fields, failure.sent, profile)
            adjustment = _DERIVE[rejection.derive](case)
        if rejection.once:
            adjustment = Adjustment(once=adjustment.values)
        if any(key in current and current[key] != value for key, value in adjustment.values.items()):
            yield adjustment


def _count_media(request: Request, kind: str) -> int:
    return sum(isinstance(part, Media) and part.kind == kind for part in request.parts())


def _has_reasoning(request: Request) -> bool:
    """Whether it holds reasoning, as a part of its own or as a signature that a reader found on another part."""
    return "reasoning" in request.findings or any(isinstance(part, Reasoning) for part in request.parts())


# What a rejected request must have held, for a wording to be about it.
_HELD: dict[str, Callable[[Request], bool]] = {
    "effort": lambda request: request.effort in EFFORTS,
    "forced_call": lambda request: request.requires_call,
    "schema": lambda request: request.format is not None and request.format.schema is not None,
    "image": lambda request: _count_media(request, "image") > 0,
    "file": lambda request: _count_media(request, "file") > 0,
    "search": lambda request: any(isinstance(part, Search) for part in request.parts()),
    "reasoning": _has_reasoning,
    "unsigned_reasoning": lambda request: any(
        isinstance(part, Reasoning) and part.unsigned for part in request.parts()
    ),
}


def _window(case: _Case) -> Adjustment:
    """Lower the output limit to what this prompt leaves of the window. With too little left, the client compacts."""
    window = number(case.groups, "window")
    prompt = number(case.groups, "prompt") or number(case.groups, "total") - number(case.groups, "output")
    if prompt > 0:
        room = window - prompt
        limit = room - room // 50  # some counts are "about" so many tokens
    else:
        room = window - number(case.groups, "least_prompt")
        limit = max(min(case.output_limit, window) // 4, min(LEAST_OUTPUT, window // 8))
    if room < min(LEAST_OUTPUT, window // 8) or not 0 < limit < case.output_limit:
        return Adjustment()
    return Adjustment({"context_window": window, "shared_window": True}, once={"max_output_tokens": limit})


def _output_limit(case: _Case) -> Adjustment:
    most = number(case.groups, "most") or number(case.groups, "below") - 1
    return Adjustment({"max_output_tokens": most}) if 0 < most < case.output_limit else Adjustment()


def _efforts(case: _Case) -> Adjustment:
    """The efforts that the message lists. With no list, those that are less extreme than the one that was sent."""
    rejected = case.sent.request.effort
    if rejected is None or case.groups.get("rejected", rejected).lower() != rejected:
        return Adjustment()  # it is about another field's value
    listing = _LIST_OF_VALUES.search(case.message)
    named = set(re.findall(r"\w+", listing[1].lower())) if listing else set()
    listed = [effort for effort in EFFORTS if effort in named and effort != rejected]
    if listed:
        return Adjustment({"efforts": listed})
    if rejected in _COMMON_EFFORTS:
        return Adjustment({"efforts": []})

    place = EFFORTS.index(rejected)
    milder = EFFORTS[place + 1 :] if place < EFFORTS.index("medium") else EFFORTS[:place]
    believed = case.profile.limits.efforts or EFFORTS
    return Adjustment({"efforts": [effort for effort in milder if effort in believed]})


def _image_count(case: _Case) -> Adjustment:
    most = number(case.groups, "most")
    return Adjustment({"max_images": most}) if 0 < most < _count_media(case.sent.request, "image") else Adjustment()


def _fewer_images(case: _Case) -> Adjustment:
    """Send only the newest image, or else none, since one of them is bad.

    The newest is kept at first, or an old bad one would hide all that come after it.
    """
    if _count_media(case.sent.request, "image") > 1:
        return Adjustment({"max_images": 1})
    return Adjustment({"images": False})


def _without_field(case: _Case) -> Adjustment:
    """Stop sending a field, if it is a hint or holds a restriction that the bridge then enforces itself."""
    name, *inner = case.groups["field"].rstrip(".").split(".")
    is_about_its_content = len(inner) > 1
    if is_about_its_content or _spelling_aside(name) not in map(_spelling_aside, _droppable(case)):
        return Adjustment()
    return _removing([name], case)


def _without_fields(case: _Case) -> Adjustment:
    """Stop sending the hints that stand beside the wording in the table."""
    return _removing(case.fields, case)


def _droppable(case: _Case) -> list[str]:
    """The hints, and the fields that the bridge understands. It cannot enforce a value that it would not translate."""
    findings = case.sent.request.findings
    untranslated = {name.rpartition(".")[2] for name, finding in findings.items() if finding.outcome == "refused"}
    understood = [key for keys in case.profile.traits.carries.values() if untranslated.isdisjoint(keys) for key in keys]
    return [*understood, *droppable_hints()]


def _removing(paths: list[str], case: _Case) -> Adjustment:
    """Remove those of the fields that were sent. If one is removed already, the profile's `add` puts it back."""
    fields, removed = case.fields_sent(), case.profile.body.remove
    sent = [_as_spelled_in(fields, path) for path in paths]
    new = [path for path in sent if path and path not in removed]
    return Adjustment({"remove": [*removed, *new]}) if new else Adjustment()


def _as_spelled_in(fields: object, path: str) -> str | None:
    """A dotted path as the body spells it, or None if the body has nothing there."""
    keys = []
    for name in path.split("."):
        if not isinstance(fields, dict):
            return None
        key = next((key for key in fields if _spelling_aside(key) == _spelling_aside(name)), None)
        if key is None:
            return None
        keys.append(key)
        fields = fields[key]
    return ".".join(keys)


def _spelling_aside(name: str) -> str:
    """A name in a form that is the same for snake_case and camelCase.

    Some servers take the one, and use the other in their errors.
    """
    return name.replace("_", "").lower()


def _without_tool(case: _Case) -> Adjustment:
    """Withhold the hosted tool that the message names, or all of them if it names none."""
    sent = {tool.type for tool in case.sent.request.hosted_tools()}
    rejected = sent & {case.groups["type"]} if "type" in case.groups else sent
    if not rejected:
        return Adjustment()
    return Adjustment({"withheld_tools": [*case.profile.tools.withheld_tools, *sorted(rejected)]})


_DERIVE: dict[str, Callable[[_Case], Adjustment]] = {
    "window": _window,
    "output_limit": _output_limit,
    "efforts": _efforts,
    "image_count": _image_count,
    "fewer_images": _fewer_images,
    "without_field": _without_field,
    "without_fields": _without_fields,
    "without_tool": _without_tool,
}
