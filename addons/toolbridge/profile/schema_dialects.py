"""Schema dialects: the part of JSON Schema that a vendor takes. They are listed in `schema_dialects.toml`."""

import tomllib
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Annotated, Any, Literal

from pydantic import AfterValidator

type Form = Literal[
    "recursion",  # a reference that leads back to itself
    "open_objects",  # an object without `additionalProperties: false`
    "untyped",  # a schema that names no type, such as `{}` or `true`
    "undeclared_required",  # a name in `required` that is not in `properties`
    "oneOf",
    "allOf",
    "tuples",  # a list in `items`, or `prefixItems`
    "complex_enums",  # an object or array in `enum` or `const`, or a value that `type` rules out
    "beside_anyOf",  # a constraint, such as `type`, beside `anyOf`
    "beside_ref",  # anything beside `$ref`
    "beside_type_list",  # a constraint beside a list of types
    "references_outside_defs",  # a `$ref` to anything but an entry of `$defs`
    "other_roots",  # a root whose type is not `object`
]


@dataclass(frozen=True, slots=True)
class SchemaDialect:
    keywords: list[str] | None = None  # those that it takes. Unset, any.
    only: dict[str, list[Any]] = field(default_factory=dict)  # keywords that it takes only with one of these values
    rejected_patterns: str | None = None  # finds what a `pattern` may not hold
    rejects: list[Form] = field(default_factory=list)

    # These count over all the strict schemas of one request.
    max_strict_tools: int | None = None
    max_optional: int | None = None  # properties that are not required
    max_unions: int | None = None  # schemas with `anyOf` or a list of types


_TABLES = tomllib.loads(files(__package__).joinpath("schema_dialects.toml").read_text(encoding="utf-8"))
SCHEMA_DIALECTS = {name: SchemaDialect(**table) for name, table in _TABLES.items()}
ANY_SCHEMA = SCHEMA_DIALECTS["any"]


def _known(name: str) -> str:
    if name not in SCHEMA_DIALECTS:
        raise ValueError(f"write one of {', '.join(SCHEMA_DIALECTS)}")
    return name


type SchemaDialectName = Annotated[str, AfterValidator(_known)]
