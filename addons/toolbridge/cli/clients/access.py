"""What a client's set-up is given, and what it returns."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from toolbridge.cli.preflight import Needs
from toolbridge.config.routing import Destination, Router
from toolbridge.model.json import Json
from toolbridge.profile import Target


@dataclass(frozen=True, slots=True)
class Access:
    """How a client reaches the bridge."""

    router: Router
    url: str
    key: str
    informed: Callable[[Target], Target] = lambda target: target  # adds what its server has said of a model
    program: str | None = None  # the client's own, if it is about to be started
    folder: Path | None = None  # for the client's files. Without one, the launch does without them.
    has_chosen_target: bool = False  # with --to

    def find(self, model: str) -> Destination | None:
        """The model's route, with all that is known of its targets."""
        route = self.router.find(model)
        return route and replace(route, targets=[self.informed(target) for target in route.targets])

    def write(self, name: str, content: Json) -> Path:
        """Put a JSON file in the folder."""
        assert self.folder
        path = self.folder / name
        path.write_text(json.dumps(content), encoding="utf-8")
        return path


@dataclass(slots=True)
class Launch:
    """What to start a client with, and the notes for its user."""

    env: dict[str, str]
    flags: list[str] = field(default_factory=list)  # they go first, so that the user's own win
    notes: list[str] = field(default_factory=list)
    arguments: list[str] | None = None  # the user's, if they had to be changed
    targets: list[Target] = field(default_factory=list)  # those of the model that it starts with, if that is known
    needs: Needs = field(default_factory=Needs)
    saved_model: Callable[[], object] = lambda: None  # reads the default model in the user's own settings
