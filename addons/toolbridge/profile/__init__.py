"""Everything that differs between upstreams. Code reads these values, and never a vendor's name."""

from collections.abc import Collection
from dataclasses import dataclass, fields, replace

from toolbridge.model.json import Json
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
    set_by_user: frozenset[str] = frozenset()  # the keys that come from the user's settings, and not the built-in ones

    @property
    def protocol(self) -> str:
        return self.traits.name

    @property
    def takes_from_peer(self) -> Collection[str]:
        """The entries of `tool_kinds` that hold. A change of tools or effort can stand only in a system message."""
        kinds = self.tools.tool_kinds
        if self.server.system_role == "user":
            return [kind for kind in kinds if kind not in ("tool_changes", "message_effort")]
        return kinds

    @property
    def search_ability(self) -> SearchAbility | None:
        """What this upstream's hosted search can honour, or None if it has none."""
        if self.traits.search is None or not self.search.web_search:
            return None
        ability = self.traits.search.ability
        if not self.search.supports_blocked_domains:
            ability = replace(ability, block_list="none")
        if self.search.max_domains:
            ability = replace(ability, most_domains=self.search.max_domains)
        if ability.use_limit == "sent" and not self.search.limits_search:
            ability = replace(ability, use_limit="cut")
        return replace(ability, cached=ability.cached and self.search.cached_search)

    def with_key(self, variable: str | None) -> "Profile":
        """This profile, with the key in that environment variable."""
        if variable == self.connection.api_key_env:
            return self
        return replace(self, connection=self.connection.with_key(variable))

    def with_values(self, values: Json) -> "Profile":
        """This profile with some keys changed. The values are not checked, and another dialect's have no effect."""
        changed = {}
        for name, section in self._sections().items():
            update = {key: value for key, value in values.items() if key in type(section).model_fields}
            if update:
                changed[name] = section.model_copy(update=update)
        return replace(self, **changed)  # type: ignore[arg-type]

    def values(self) -> Json:
        """Every key with its value, in one table as in the settings file."""
        return {key: value for section in self._sections().values() for key, value in section}

    def _sections(self) -> dict[str, Section]:
        members = {member.name: getattr(self, member.name) for member in fields(self)}
        return {name: member for name, member in members.items() if isinstance(member, Section)}

    def dialect_as[D: Section](self, kind: type[D]) -> D:
        """The dialect, for the protocol that defines it."""
        assert isinstance(self.dialect, kind)
        return self.dialect

    def sends(self, feature: Feature) -> bool:
        """Whether the protocol has a field for `feature`, and this profile leaves that field as the client set it."""
        carriers = self.traits.carries.get(feature)
        return carriers is not None and not any(map(self.body.overrides, carriers))


@dataclass(frozen=True, slots=True)
class Target:
    """One model on one upstream."""

    upstream: str
    model: str
    profile: Profile

    @property
    def connection(self) -> Connection:
        return self.profile.connection

    @property
    def search_ability(self) -> SearchAbility | None:
        return self.profile.search_ability

    @property
    def names_one_model(self) -> bool:
        """False for a target that keeps the client's model, while a route's glob stands in its place."""
        return not any(char in self.model for char in "*?[")

    def __str__(self) -> str:
        return f"{self.upstream}/{self.model}"
