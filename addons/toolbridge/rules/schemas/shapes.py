"""What a schema says about an object's parameters, and how that combines across branches.

A shape may allow more than its schema does, and never less. What it forgets, such as which parameters go together, the
client still checks when it runs the tool.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from toolbridge.model.json import Json, dumps
from toolbridge.rules.schemas.budget import Budget
from toolbridge.rules.schemas.walking import keyword, required_names

# Keywords whose meaning does not depend on their neighbours, so that those of two schemas can share one object.
_INDEPENDENT = {
    *("type", "enum", "const", "anyOf", "oneOf", "title", "description", "default", "examples"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "pattern", "format", "minItems", "maxItems", "uniqueItems"),
}


@dataclass(frozen=True, slots=True, eq=False)
class Rule:
    """The schema of one parameter. `Shapes` makes each only once, so equal rules are the same object."""

    schema: Any
    size: int  # in bytes, once its shared members are written out
    combinator: str | None = None
    members: tuple["Rule", ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Shape:
    parameters: dict[str, Rule] = field(default_factory=dict)
    required: frozenset[str] = frozenset()
    closed: bool = False  # it allows no other parameters


ANY_OBJECT = Shape()
NO_OBJECT = Shape(closed=True)

_ANY_VALUE = Rule({}, len("{}"))
_NO_VALUE = Rule(False, len("false"))


class Shapes:
    """Makes and combines the shapes of one schema, within its budget."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._given = {b"{}": _ANY_VALUE, b"true": _ANY_VALUE, b"false": _NO_VALUE}
        self._combined: dict[tuple[str, tuple[Rule, ...]], Rule] = {}

    def declared_by(self, schema: Json) -> Shape:
        """Return the shape that a schema's own keywords give, leaving its branches aside."""
        parameters = {name: self._rule(value) for name, value in keyword(schema, "properties", dict).items()}
        closed = schema.get("additionalProperties") is False and "patternProperties" not in schema
        return Shape(parameters, frozenset(required_names(schema)), closed)

    def all_of(self, shapes: list[Shape]) -> Shape:
        """Return the shape of an object that has every one of `shapes`."""
        parameters = {name: self._all_rules(rules) for name, rules in self._rules_by_name(shapes).items()}
        required = frozenset(name for shape in shapes for name in shape.required)
        return Shape(parameters, required, any(shape.closed for shape in shapes))

    def any_of(self, shapes: list[Shape]) -> Shape:
        """Return the shape of an object that has at least one of `shapes`."""
        shapes = [shape for shape in dict.fromkeys(shapes) if shape is not NO_OBJECT]
        if not shapes:
            return NO_OBJECT
        rules_by_name = self._rules_by_name(shapes)
        open_shapes = [shape for shape in shapes if not shape.closed]
        mentions = Counter(name for shape in open_shapes for name in shape.parameters)
        for name, rules in rules_by_name.items():
            if mentions[name] < len(open_shapes):  # an open branch that does not mention it allows it any value
                rules.append(_ANY_VALUE)
        parameters = {name: self._any_rule(rules) for name, rules in rules_by_name.items()}
        required = frozenset.intersection(*(shape.required for shape in shapes))
        return Shape(parameters, required, closed=not open_shapes)

    def _rules_by_name(self, shapes: list[Shape]) -> dict[str, list[Rule]]:
        found: dict[str, list[Rule]] = {}
        for shape in shapes:
            self._budget.spend(len(shape.parameters) + len(shape.required))
            for name, rule in shape.parameters.items():
                found.setdefault(name, []).append(rule)
        return found

    def _rule(self, schema: Any) -> Rule:
        text = dumps(schema)
        self._budget.spend(len(text))
        return self._given.setdefault(text, Rule(schema, len(text)))

    def _all_rules(self, rules: list[Rule]) -> Rule:
        return self._combine("allOf", rules, neutral=_ANY_VALUE)

    def _any_rule(self, rules: list[Rule]) -> Rule:
        return self._combine("anyOf", rules, neutral=_NO_VALUE)

    def _combine(self, combinator: str, rules: list[Rule], neutral: Rule) -> Rule:
        """Join rules under a combinator, flat and without repeats. The `neutral` rule would add nothing to it."""
        if len(rules) == 1:
            return rules[0]
        flat: list[Rule] = []
        for rule in rules:
            flat += rule.members if rule.combinator == combinator else [rule]
        self._budget.spend(len(flat))
        members = tuple(rule for rule in dict.fromkeys(flat) if rule is not neutral)
        if len(members) <= 1:
            return members[0] if members else neutral
        schema = _spell(combinator, [member.schema for member in members])
        size = len('{"anyOf":[]}') + sum(member.size + 1 for member in members)
        return self._combined.setdefault((combinator, members), Rule(schema, size, combinator, members))


def _spell(combinator: str, schemas: list[Any]) -> Json:
    """Write an `allOf` as one object where that means the same, since models and vendors understand it better."""
    if combinator == "allOf" and all(isinstance(schema, dict) and schema.keys() <= _INDEPENDENT for schema in schemas):
        settings = [setting for schema in schemas for setting in schema.items()]
        repeats = Counter(name for name, _ in settings)
        types = [value for name, value in settings if name == "type"]
        same_type = all(value == types[0] for value in types)
        if same_type and all(times == 1 for name, times in repeats.items() if name != "type"):
            return dict(settings)
    return {combinator: schemas}
