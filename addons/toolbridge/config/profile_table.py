"""A profile as the settings file has it: the keys of all sections and all protocols' dialects, in one table."""

from functools import cache
from typing import Any, Literal

from pydantic import create_model

from toolbridge.model.json import Json
from toolbridge.profile import Profile
from toolbridge.profile.sections import (
    BodyEdits,
    Connection,
    ModelLimits,
    SearchSupport,
    Section,
    ServerSupport,
    ToolSupport,
)
from toolbridge.protocols import PROTOCOLS

SECTIONS: tuple[type[Section], ...] = (Connection, ToolSupport, SearchSupport, ModelLimits, ServerSupport, BodyEdits)


def profile_table() -> type[Section]:
    """The model that checks such a table. A key of another protocol's dialect is checked, and has no effect."""
    return _table_for(tuple(PROTOCOLS))


@cache
def _table_for(protocols: tuple[str, ...]) -> type[Section]:
    fields: dict[str, Any] = {"protocol": (Literal[protocols], ...)}
    for section in (*SECTIONS, *(PROTOCOLS[name].dialect for name in protocols)):
        fields |= {key: (field.annotation, field) for key, field in section.model_fields.items()}
    return create_model("ProfileTable", __base__=Section, **fields)


def in_sections(values: Json) -> Profile:
    """Sort a table's checked values into their sections."""

    def section[S: Section](kind: type[S]) -> S:
        return kind.model_construct(**{key: values[key] for key in kind.model_fields})

    protocol = PROTOCOLS[values["protocol"]]
    return Profile(
        traits=protocol.traits,
        connection=section(Connection),
        tools=section(ToolSupport),
        search=section(SearchSupport),
        limits=section(ModelLimits),
        server=section(ServerSupport),
        body=section(BodyEdits),
        dialect=section(protocol.dialect),
    )
