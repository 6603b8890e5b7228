"""Everything that differs between upstreams. Code reads these values, and never a vendor's name."""

from dataclasses import dataclass, replace

from toolbridge.model.traits import Feature, SearchAbility, Traits
from toolbridge.profile.sections import (
    BodyEdits,
    Connection,
    ModelLimits,
    SearchSupport,
    Section,
    ServerSupport,
    ToolSupport,
)


@dataclass(frozen=True, slots=True, eq=False)
class Profile:
    """An upstream's values for one model. In the settings file the keys of all sections stand in one table."""

    traits: Traits
    connection: Connection
    tools: ToolSupport
    search: SearchSupport
    limits: ModelLimits
    server: ServerSupport
    body: BodyEdits
    dialect: Section  # the keys that only this protocol has

    @property
    def protocol(self) -> str:
        return self.traits.name

    @property
    def search_ability(self) -> SearchAbility | None:
        """What this upstream's hosted search can honour, or None if it has none."""
        if self.traits.search is None or not self.search.web_search:
            return None
        ability = self.traits.search.ability
        if not self.search.supports_blocked_domains:
            ability = replace(ability, block_list="none")
        if ability.use_limit == "sent" and not self.search.limits_search:
            ability = replace(ability, use_limit="cut")
        return replace(ability, cached=ability.cached and self.search.cached_search)

    def with_key(self, variable: str | None) -> "Profile":
        """This profile, with the key in that environment variable."""
        if variable == self.connection.api_key_env:
            return self
        return replace(self, connection=self.connection.model_copy(update={"api_key_env": variable}))

    def dialect_as[D: Section](self, kind: type[D]) -> D:
        """The dialect, for the protocol that defines it."""
        assert isinstance(self.dialect, kind)
        return self.dialect

    def sends(self, feature: Feature) -> bool:
        """Whether the protocol has a field for `feature`, and this profile leaves that field as the client set it."""
        fields = self.traits.carries.get(feature)
        return fields is not None and not any(map(self.body.overrides, fields))


@dataclass(frozen=True, slots=True)
class Target:
    """One model on one upstream."""

    upstream: str
    model: str
    profile: Profile

    def __str__(self) -> str:
        return f"{self.upstream}/{self.model}"
