"""Rewrites a schema in a vendor's dialect.

What the dialect can say in another way is respelled. What it cannot say moves into the description of the schema that
said it, where the model still reads it. The result then allows more than the client did, and is called loosened.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

from toolbridge.model.json import Json, dumps, loads, without
from toolbridge.model.tools import ToolName
from toolbridge.profile.schema_dialects import ANY_SCHEMA, Form, SchemaDialect
from toolbridge.rules.schemas.budget import Budget
from toolbridge.rules.schemas.references import point_at_definitions
from toolbridge.rules.schemas.types import declared_types, has_plain_enum, implied_types, split_by_type
from toolbridge.rules.schemas.walking import DEFINITIONS, children, follow_pointer, keyword, required_names, walk

_ENTRY_OF_DEFS = re.compile(r"#/\$defs/[^/~%]+\Z")
_LABELS = {"title", "description", "$schema", "$id", *DEFINITIONS}  # these constrain nothing
_BRANCHING = {"anyOf", "oneOf", "allOf", "$ref"}


@dataclass(frozen=True, slots=True)
class Fitted:
    schema: Json  # the client's own object, if the dialect takes that
    is_loosened: bool


class _InexpressibleError(Exception):
    """The dialect has no schema that leaves room for the values that the client wants."""


def in_dialect(schema: Json, dialect: SchemaDialect, owner: ToolName) -> Fitted | None:
    """Return `schema` as the dialect takes it, or None if it cannot. `owner` is named if the schema is refused."""
    if dialect is ANY_SCHEMA:
        return Fitted(schema, is_loosened=False)
    text = dumps(schema)
    root: Json = loads(text)
    untouched = schema
    if b'"$ref"' in text:
        point_at_definitions(root, Budget(owner, len(text)), _ENTRY_OF_DEFS)  # other places may move below
        root.pop("definitions", None)
        if "references_outside_defs" not in dialect.rejects:
            untouched = loads(dumps(root))

    rewriter = _Rewriter(root, dialect)
    try:
        rewriter.rewrite()
    except _InexpressibleError:
        return None
    return Fitted(schema if root == untouched else root, rewriter.is_loosened)


class _Rewriter:
    """Edits a schema from its root down. Each step handles one form that a dialect may reject."""

    def __init__(self, root: Json, dialect: SchemaDialect) -> None:
        self.is_loosened = False
        self._root = root
        self._dialect = dialect
        self._taken_out: Json = {}  # of the schema that is being edited

    def rewrite(self) -> None:
        waiting, seen = [self._root], set()
        while waiting:
            schema = waiting.pop()
            if id(schema) not in seen:
                seen.add(id(schema))
                self._rewrite(schema)
                waiting += _members(schema)
        if self._rejects("recursion") and _is_recursive(self._root):
            raise _InexpressibleError
        if self._rejects("other_roots") and self._root.get("type") != "object":
            raise _InexpressibleError

    def _rejects(self, form: Form) -> bool:
        return form in self._dialect.rejects

    def _rewrite(self, schema: Json) -> None:
        self._taken_out = {}
        if self._rejects("allOf"):
            self._join_all_of(schema)
        if self._rejects("oneOf"):
            self._respell_one_of(schema)
        if self._rejects("tuples"):
            self._take_out_tuple(schema)
        if self._rejects("complex_enums"):
            self._take_out(schema, _complex_enums(schema))
        self._take_out(schema, [name for name, value in schema.items() if not self._takes(name, value)])
        if self._rejects("beside_ref"):
            self._isolate_reference(schema)
        if self._rejects("beside_anyOf"):
            self._isolate_any_of(schema)
        if self._rejects("undeclared_required"):
            self._declare_required(schema)
        if self._rejects("untyped"):
            self._give_type(schema)
        if self._rejects("beside_type_list") and len(declared_types(schema)) > 1:
            split_by_type(schema, staying=_LABELS)
        if self._rejects("open_objects"):
            self._close(schema)
        if self._taken_out:
            note = f"The value must also fit this JSON Schema: {dumps(self._taken_out).decode()}"
            schema["description"] = f"{keyword(schema, 'description', str)}\n\n{note}".lstrip()

    def _take_out(self, schema: Json, names: Iterable[str]) -> None:
        for name in names:
            if name in schema:
                self._taken_out[name] = schema.pop(name)
                self.is_loosened = True

    def _takes(self, name: str, value: Any) -> bool:
        dialect = self._dialect
        if name == "$ref":
            return follow_pointer(self._root, value) is not None
        if name == "pattern" and dialect.rejected_patterns and re.search(dialect.rejected_patterns, str(value)):
            return False
        if name in dialect.only:
            return value in dialect.only[name]
        return dialect.keywords is None or name in dialect.keywords

    def _join_all_of(self, schema: Json) -> None:
        """Move the members' keywords into the schema itself, unless two of them would collide."""
        members = keyword(schema, "allOf", list)
        joined = without(schema, "allOf")
        for member in members:
            if not isinstance(member, dict) or "allOf" in member or _collide(member, joined):
                self._take_out(schema, ["allOf"])
                return
            joined |= {name: value for name, value in member.items() if name not in joined}
        if members:
            schema.clear()
            schema |= joined
            self.is_loosened = True  # `additionalProperties` now sees the other members' properties

    def _respell_one_of(self, schema: Json) -> None:
        if "anyOf" in schema:
            self._take_out(schema, ["oneOf"])
        elif "oneOf" in schema:
            schema["anyOf"] = schema.pop("oneOf")
            self.is_loosened = True

    def _take_out_tuple(self, schema: Json) -> None:
        if "prefixItems" in schema or isinstance(schema.get("items"), list):
            self._take_out(schema, ["prefixItems", "items", "additionalItems", "unevaluatedItems"])

    def _isolate_reference(self, schema: Json) -> None:
        """Put a reference into a union of one, beside which its description can stay."""
        if "$ref" in schema and (len(schema) > 1 or self._taken_out):
            self._take_out(schema, [name for name in schema if name not in {"$ref", *_LABELS}])
            schema["anyOf"] = [{"$ref": schema.pop("$ref")}]

    def _isolate_any_of(self, schema: Json) -> None:
        """Keep either the union or what stands beside it, whichever says what the value holds."""
        if "anyOf" not in schema:
            return
        if not schema.keys().isdisjoint({"properties", "items", "enum", "$ref"}):
            self._take_out(schema, ["anyOf"])
            return
        branches = [branch for branch in keyword(schema, "anyOf", list) if isinstance(branch, dict)]
        types = declared_types(schema)  # without repeats, which each branch would multiply
        if types:
            del schema["type"]
            self.is_loosened = True  # a branch with a type of its own keeps it
            for branch in branches:
                if "$ref" not in branch:
                    branch.setdefault("type", _type_value(types))
        may_stay = {"anyOf", *_LABELS}
        if not any("default" in branch for branch in branches):
            may_stay.add("default")
        self._take_out(schema, [name for name in schema if name not in may_stay])

    def _declare_required(self, schema: Json) -> None:
        declared = keyword(schema, "properties", dict)
        missing: Json = {name: {} for name in required_names(schema) if name not in declared}
        if missing:
            schema["properties"] = declared | missing
            self.is_loosened = True  # `additionalProperties` no longer applies to them

    def _give_type(self, schema: Json) -> None:
        for holder, key in _places(schema):
            if holder[key] is True:
                holder[key] = {}
            elif holder[key] is False:
                holder[key] = {"description": "No value is allowed here."}
                self.is_loosened = True
        if "type" not in schema and schema.keys().isdisjoint(_BRANCHING):
            types = implied_types(schema | self._taken_out)
            schema["type"] = _type_value(types)

    def _close(self, schema: Json) -> None:
        """Forbid other properties. That must not shut out any that the client expects, as it would for a map."""
        types = declared_types(schema)
        if "array" in types and "items" not in schema:
            raise _InexpressibleError  # its items may be any object
        if "object" not in types and "properties" not in schema:
            return
        may_name_others = "$ref" in schema or self._taken_out
        if may_name_others or schema.get("additionalProperties", False) is not False:
            raise _InexpressibleError
        if "additionalProperties" not in schema and "properties" not in schema:
            raise _InexpressibleError
        schema["additionalProperties"] = False


def _type_value(types: list[str]) -> str | list[str]:
    return types[0] if len(types) == 1 else types


def _collide(member: Json, joined: Json) -> bool:
    return any(name in joined and name not in _LABELS and joined[name] != value for name, value in member.items())


def _complex_enums(schema: Json) -> list[str]:
    names = [] if has_plain_enum(schema) else ["enum"]
    if isinstance(schema.get("const"), dict | list):
        names.append("const")
    return names


def _places(schema: Json) -> Iterator[tuple[Any, Any]]:
    """Yield each container and key under which a dialect reads a further schema, `additionalProperties` aside.

    Nothing under `not` or `if` is among them. Loosening a schema there would tighten the whole.
    """
    for name in ("properties", "$defs"):
        entries = keyword(schema, name, dict)
        yield from ((entries, key) for key in entries)
    branches = keyword(schema, "anyOf", list)
    yield from ((branches, index) for index in range(len(branches)))
    if "items" in schema:
        yield schema, "items"


def _members(schema: Json) -> list[Json]:
    found = [holder[key] for holder, key in _places(schema)]
    found.append(schema.get("additionalProperties") or None)  # there, every dialect reads `{}` as any value
    return [member for member in found if isinstance(member, dict)]


def _is_recursive(root: Json) -> bool:
    graph: TopologicalSorter[int] = TopologicalSorter()
    for schema in walk(root):
        inside = [*children(schema), follow_pointer(root, schema.get("$ref"))]
        graph.add(id(schema), *(id(member) for member in inside if isinstance(member, dict)))
    try:
        graph.prepare()
    except CycleError:
        return True
    return False
