"""Makes a schema's references independent of its root, so that the root can be rewritten.

A reference such as `#/oneOf/0/properties/id` would dangle once the branches are gone, and `#` or `#/properties/id`
would change their meaning. Their targets become definitions, which a merge leaves alone.
"""

import re
from itertools import count
from typing import Any
from urllib.parse import urldefrag, urljoin

from toolbridge.model.json import Json, dumps, without
from toolbridge.rules.schemas.budget import Budget
from toolbridge.rules.schemas.walking import DEFINITIONS, children, follow_pointer, keyword, walk

_INTO_DEFINITIONS = re.compile(r"#/(\$defs|definitions)/")
_ONLY_AT_THE_ROOT = (*DEFINITIONS, "$schema", "$id")


def point_at_definitions(root: Json, budget: Budget, staying: re.Pattern[str] = _INTO_DEFINITIONS) -> None:
    """Edit `root` so that every reference within it points into its definitions. Those that match `staying` do."""
    addresses = _Addresses(root)
    free_names = (f"shared_{n}" for n in count(1) if f"shared_{n}" not in keyword(root, "$defs", dict))
    names: dict[int, str] = {}
    targets: dict[str, Any] = {}
    schemas = list(walk(root))
    for schema in schemas:
        reference = keyword(schema, "$ref", str)
        target = addresses.target_of(schema)
        if target is None:
            continue
        if staying.match(reference) and follow_pointer(root, reference) is target:
            continue
        if id(target) not in names:
            names[id(target)] = next(free_names)
            targets[names[id(target)]] = target
        schema["$ref"] = f"#/$defs/{names[id(target)]}"

    for schema in schemas:  # nothing refers to these labels now, and copies would repeat them
        schema.pop("$anchor", None)
        if schema is not root:
            schema.pop("$id", None)

    for name, target in targets.items():
        if target is root:
            targets[name] = without(root, *_ONLY_AT_THE_ROOT)
        budget.spend(len(dumps(targets[name])))
    if targets:
        root["$defs"] = keyword(root, "$defs", dict) | targets


class _Addresses:
    """The parts of a schema that have an address of their own, from `$id` or `$anchor`."""

    def __init__(self, root: Json) -> None:
        self._schemas: dict[str, Json] = {"": root}
        self._bases: dict[int, str] = {}  # the address that each schema's reference is relative to
        self._add(root, "")

    def _add(self, schema: Json, base: str) -> None:
        base, anchor = _resolve(base, keyword(schema, "$id", str))
        self._bases[id(schema)] = base
        self._schemas.setdefault(base, schema)
        for name in (anchor, keyword(schema, "$anchor", str)):
            if name:
                self._schemas[f"{base}#{name}"] = schema
        for child in children(schema):
            if isinstance(child, dict):
                self._add(child, base)

    def target_of(self, schema: Json) -> Json | bool | None:
        """Return the schema that `schema` refers to, or None if it refers to nothing in this document."""
        reference = keyword(schema, "$ref", str)
        if not reference:
            return None
        address, fragment = _resolve(self._bases.get(id(schema), ""), reference)
        if fragment and not fragment.startswith("/"):
            return self._schemas.get(f"{address}#{fragment}")
        target = follow_pointer(self._schemas.get(address), f"#{fragment}")
        return target if isinstance(target, dict | bool) else None


def _resolve(base: str, reference: str) -> tuple[str, str]:
    """Return the address and the fragment that `reference` names."""
    if not reference or reference.startswith("#"):
        return base, reference[1:]
    try:
        return urldefrag(urljoin(base, reference))
    except ValueError:  # it is no URL, so it can only be matched as it is spelled
        return reference, ""
