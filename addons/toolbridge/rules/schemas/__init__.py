"""JSON Schemas: fitting those of tools to an upstream, and checking a value against one.

`tools` decides what an upstream needs. `merging` turns the branches at a schema's root into one object, with the help
of `shapes` and `references`, and `walking` finds the schemas inside a schema. `strictness` has `dialects` rewrite
schemas for a vendor that takes only part of JSON Schema. `validation` and `patterns` check values.
"""

from toolbridge.rules.schemas.tools import fit_schemas, has_rejected_root, is_too_open

__all__ = ["fit_schemas", "has_rejected_root", "is_too_open"]
