"""What the protocols' search and fetch tools have in common. They carry restrictions, so they are validated."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from toolbridge.model.json import Json, Malformed

type Uses = Annotated[int, Field(gt=0, strict=True)]


class ToolOptions(BaseModel):
    """A client's declaration of a hosted tool, or an object within one."""

    model_config = ConfigDict(extra="allow", strict=True, defer_build=True)

    @classmethod
    def read(cls, declared: Json) -> Self:
        """Validate a client's declaration. Pydantic's word for a wrong object names our class, so it is replaced."""
        try:
            return cls.model_validate(declared)
        except ValidationError as error:
            first = error.errors()[0]
            problem = "Input should be an object" if first["type"] == "model_type" else first["msg"]
            raise Malformed(f"`{'.'.join(map(str, first['loc']))}`: {problem}") from error

    def unknown(self, prefix: str = "") -> list[str]:
        """The paths of the fields that the bridge does not know. Any of them may be a restriction."""
        names = [f"{prefix}{name}" for name, value in (self.model_extra or {}).items() if value is not None]
        for name, value in self:
            if isinstance(value, ToolOptions):
                names += value.unknown(f"{prefix}{name}.")
        return names


class Location(ToolOptions):
    """Where the user is, for searches with local results."""

    type: str = "approximate"
    city: str | None = None
    region: str | None = None
    country: str | None = None
    timezone: str | None = None

    def place(self) -> Json:
        """The fields that were given, as the neutral model holds them."""
        return self.model_dump(exclude={"type"}, exclude_none=True)


def read_action(given: Json) -> Json:
    """What was searched for, opened or looked for. The model wrote it, so a value of the wrong type is left out."""
    action = {key: given[key] for key in ("query", "url", "pattern") if given.get(key) and isinstance(given[key], str)}
    queries = given.get("queries")
    if queries and isinstance(queries, list) and all(isinstance(query, str) for query in queries):
        action = {"query": queries[0], **action, "queries": queries}
    return action


def write_location(place: Json | None) -> Json | None:
    if place is None:
        return None
    return {"type": "approximate", **place}
