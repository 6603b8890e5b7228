"""JSON Schemas: fitting those of tools to an upstream, and checking a value against one."""

from toolbridge.rules.schemas.tools import fit_schemas

__all__ = ["fit_schemas"]
