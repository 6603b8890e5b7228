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


def write_location(place: Json | None) -> Json | None:
    return None if place is None else {"type": "approximate", **place}
