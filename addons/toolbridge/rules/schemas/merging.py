"""Turns the branches at a schema's root into one object, which is all that many upstreams take there.

The object has the parameters of every branch, and accepts every input that the original accepted.
"""

from typing import Any

from toolbridge.model.json import Json, dumps, loads, without
from toolbridge.model.limits import MAX_SCHEMA_BRANCHING
from toolbridge.model.tools import ToolName
from toolbridge.rules.schemas.budget import Budget
from toolbridge.rules.schemas.references import point_at_definitions
from toolbridge.rules.schemas.shapes import ANY_OBJECT, NO_OBJECT, Shape, Shapes
from toolbridge.rules.schemas.walking import COMBINATORS, follow_pointer, keyword

_BRANCHING = (*COMBINATORS, "$ref")
_MERGED_AWAY = (*_BRANCHING, "unevaluatedProperties")  # the last would reject what only a branch allowed


def has_root_branches(schema: Json) -> bool:
    return not schema.keys().isdisjoint(_BRANCHING)


def merge_root_branches(schema: Json, tool: ToolName) -> Json:
    """Return a copy of a tool's schema with a plain object at its root. Refuses one that would grow past the limits."""
    text = dumps(schema)
    root: Json = loads(text)
    budget = Budget(tool, len(text))
    point_at_definitions(root, budget)
    shape = _ShapeFinder(root, budget).shape_of(root, depth=0)
    budget.spend(sum(rule.size for rule in shape.parameters.values()))

    merged = without(root, *_MERGED_AWAY)
    merged["type"] = "object"
    merged["properties"] = {name: rule.schema for name, rule in shape.parameters.items()}
    merged["required"] = sorted(shape.required)
    if _reference_stands_alone(root, root):
        merged.pop("additionalProperties", None)
    try:
        copy: Json = loads(dumps(merged))  # so that no two places share an object, which a later edit would reach
    except (TypeError, ValueError) as error:
        raise budget.refusal("nest too deeply for JSON once merged") from error
    return copy


class _ShapeFinder:
    """Follows branches and references, visiting each schema once however many lead to it."""

    def __init__(self, root: Json, budget: Budget) -> None:
        self._root = root
        self._budget = budget
        self._shapes = Shapes(budget)
        self._known: dict[int, Shape] = {}

    def shape_of(self, schema: Any, depth: int) -> Shape:
        if not isinstance(schema, dict):
            return NO_OBJECT if schema is False else ANY_OBJECT
        if depth > MAX_SCHEMA_BRANCHING:
            raise self._budget.refusal(f"nest more than {MAX_SCHEMA_BRANCHING} levels deep")
        if id(schema) not in self._known:
            self._known[id(schema)] = NO_OBJECT  # a branch that leads back here adds nothing
            self._known[id(schema)] = self._find(schema, depth + 1)
        return self._known[id(schema)]

    def _find(self, schema: Json, depth: int) -> Shape:
        demands = [self._shapes.declared_by(schema)]
        for alternatives in self._choices(schema):
            demands.append(self._shapes.any_of([self.shape_of(branch, depth) for branch in alternatives]))
        shape = self._shapes.all_of(demands)
        if _reference_stands_alone(schema, self._root):
            target = follow_pointer(self._root, schema["$ref"])
            return self._shapes.any_of([self.shape_of(target, depth), shape])
        no_object_fits = NO_OBJECT in demands or not _allows_objects(schema)
        if no_object_fits and not shape.parameters:
            return NO_OBJECT
        return shape

    def _choices(self, schema: Json) -> list[list[Any]]:
        """Return lists of branches, such that a valid input fits at least one branch of every list."""
        choices = [[branch] for branch in keyword(schema, "allOf", list)]
        choices += [keyword(schema, "anyOf", list), keyword(schema, "oneOf", list)]
        if "$ref" in schema:
            choices.append([follow_pointer(self._root, schema["$ref"])])
        if "if" in schema:
            choices.append([schema.get("then", True), schema.get("else", True)])
        for dependent in keyword(schema, "dependentSchemas", dict).values():
            choices.append([dependent, True])
        return [alternatives for alternatives in choices if alternatives]


def _reference_stands_alone(schema: Json, root: Json) -> bool:
    """True if the keywords beside this schema's `$ref` bind nothing, as in drafts up to 7."""
    return "$ref" in schema and "/draft-0" in keyword(root, "$schema", str)


def _allows_objects(schema: Json) -> bool:
    types = schema.get("type", "object")
    return "object" in types if isinstance(types, list) else types == "object"
