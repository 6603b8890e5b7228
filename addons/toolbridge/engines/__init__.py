"""Search engines: services that take a query and return a list of pages, with no model involved.

What differs between them is data, in `engines.toml`. `description.py` says what that data means, and `request.py` and
`reply.py` apply it.
"""

import tomllib
from dataclasses import dataclass
from importlib.resources import files

from toolbridge.engines.description import Api
from toolbridge.model.json import Json
from toolbridge.model.traits import SearchAbility
from toolbridge.profile.sections import Connection

ENGINES: dict[str, Json] = tomllib.loads(files(__package__).joinpath("engines.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True, slots=True, eq=False)
class Engine:
    """One engine, as the user's settings name and reach it."""

    upstream: str
    connection: Connection
    api: Api

    @property
    def search_ability(self) -> SearchAbility:
        """The bridge itself applies the lists to an engine's results and counts its uses, so any of them will do."""
        return SearchAbility(
            allow_list="paths",
            block_list="paths",
            both_lists=True,
            most_domains=None,
            use_limit="sent",
            cached=self.api.cached,
        )

    def __str__(self) -> str:
        return self.upstream
