"""What the three protocols' hosted search tools have in common. They decide policy, so they are validated."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from toolbridge.model.json import Json

type Uses = Annotated[int, Field(gt=0, strict=True)]


class Hosted(BaseModel):
    model_config = ConfigDict(extra="allow", strict=True, defer_build=True)

    def unknown(self, prefix: str = "") -> list[str]:
        """Fields that may be restrictions, for all that the bridge knows."""
        names = [f"{prefix}{name}" for name, value in (self.model_extra or {}).items() if value is not None]
        for name, value in self:
            if isinstance(value, Hosted):
                names += value.unknown(f"{prefix}{name}.")
        return names


class Location(Hosted):
    type: str = "approximate"
    city: str | None = None
    region: str | None = None
    country: str | None = None
    timezone: str | None = None

    def place(self) -> Json:
        return self.model_dump(exclude={"type"}, exclude_none=True)


def read_action(given: Json) -> Json:
    """What was searched for, opened or looked for. The model wrote it, so a value of the wrong type is left out."""
    action = {key: given[key] for key in ("query", "url", "pattern") if given.get(key) and isinstance(given[key], str)}
    queries = given.get("queries")
    if queries and isinstance(queries, list) and all(isinstance(query, str) for query in queries):
        action = {"query": queries[0], **action, "queries": queries}
    return action


def write_location(place: Json | None) -> Json | None:
    return None if place is None else {"type": "approximate", **place}
