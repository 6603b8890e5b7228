"""The names that Claude Code asks for, and the rows of its picker.

It names the model that it asks for on the screen, in its prices and in its prompt. So wherever that is routed alike, it
is made to ask for the model that answers. Elsewhere it keeps its own name, under a label.

An alias such as `opus` stands for a family's newest model. Here it is known by the start of that model's name, as
`claude-opus-`, which is enough unless the routes tell the family's versions apart. Then Claude Code itself is asked.
"""

import json
import re
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache

from toolbridge.cli.clients import names
from toolbridge.cli.clients.access import Access
from toolbridge.cli.clients.claude_settings import ClaudeSettings
from toolbridge.cli.clients.inquiry import printed_by
from toolbridge.config.routing import Router
from toolbridge.model.json import Json

KNOWN = "claude-"
DEFAULT = "opus"
_FAMILIES = ("opus", "sonnet", "fable", "haiku")
# Haiku's alias is never renamed. Background requests, such as for a title, would then stop following /model, and take a
# prompt that is meant for one upstream to another.
_RENAMED_FAMILIES = ("opus", "sonnet", "fable")


class ClaudeModels:
    def __init__(self, access: Access, settings: ClaudeSettings) -> None:
        self._router, self._settings = access.router, settings
        self._newest: dict[str, str] = {}  # by family, if Claude Code was asked
        if access.program and any(_is_split(access.router, family) for family in _FAMILIES):
            answer = _ask_for_newest(access.program)  # it runs while the bridge starts
            if access.folder:
                self._newest = answer.result()

    def asked_for(self, model: str) -> str:
        """The name that Claude Code would ask for, or the start of it, when it is told `model`."""
        model = model.removesuffix("[1m]")
        family = DEFAULT if model == "default" else model
        if family not in _FAMILIES:
            return model
        users_own = self._settings.variable(_variable(family))
        if users_own:
            return users_own.removesuffix("[1m]")
        return self._newest.get(family, _start(family))

    def true_name(self, model: str) -> str:
        """The name to ask for in its place, which is the same name if the routes could otherwise differ."""
        if model == "opusplan":  # it stands for two families, whose aliases are renamed
            return model
        if any(model == _start(family) and _is_split(self._router, family) for family in _FAMILIES):
            return model
        return names.true_name(self._router, model, KNOWN)

    def aliases(self) -> dict[str, str]:
        """Variables that give the families their true names, for `/model sonnet` and for sub-agents."""
        variables = {}
        for family in _RENAMED_FAMILIES:
            asked = self.asked_for(family)
            if self.true_name(asked) != asked:
                variables[_variable(family)] = self.true_name(asked)
        return variables

    def picker(self, model: str) -> Json:
        """The rows of `/model`: the routes' models, and the user's own rows. The banner shows a row's label too."""
        router = self._router
        offered = names.choices(router, KNOWN)
        if not model.endswith("-") and model not in (*offered, "opusplan"):
            offered.insert(0, model)
        rows = []
        for name in offered:
            route = router.find(name)
            if route:
                shown = {"label": names.label(router, name), "description": names.description(route)}
                rows.append({"model": name, **shown})

        users_own = self._settings.table("modelPicker")
        if isinstance(users_own.get("options"), list):
            rows += users_own["options"]
        # Its built-in rows are true only where a route keeps the client's model.
        starts = map(_start, _FAMILIES)
        has_true_rows = any(router.find(start) and names.label(router, start) == start for start in starts)
        replaces = bool(users_own.get("replaceBuiltInOptions")) or not has_true_rows
        return {"options": rows, "replaceBuiltInOptions": replaces}


def _start(family: str) -> str:
    return f"{KNOWN}{family}-"


def _variable(family: str) -> str:
    """The variable that says what a family's alias stands for."""
    return f"ANTHROPIC_DEFAULT_{family.upper()}_MODEL"


def _is_split(router: Router, family: str) -> bool:
    """Whether the family's versions may take different routes, as when a route names one of them."""
    start = _start(family)
    route_of_all = router.find(start)
    for route in router.routes:
        if route_of_all and route.model == route_of_all.route:
            return not route.model.endswith("*")
        fixed_start = re.split(r"[*?\[]", route.model, maxsplit=1)[0]
        may_match = fixed_start.startswith(start) or start.startswith(fixed_start)
        is_for_another = any(other in route.model for other in _FAMILIES if other != family)  # such as `*haiku*`
        if may_match and not is_for_another:
            return True
    return False


@cache
def _ask_for_newest(program: str) -> Future[dict[str, str]]:
    return ThreadPoolExecutor(1).submit(_newest, program)


def _newest(program: str) -> dict[str, str]:
    """What each alias stands for, from the greeting of the Agent SDK's protocol. That sends no request."""
    command = [program, "--bare", "-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"]
    greeting = {"type": "control_request", "request_id": "1", "request": {"subtype": "initialize"}}
    env = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    for line in printed_by(command, "CLAUDE_CONFIG_DIR", env, f"{json.dumps(greeting)}\n").splitlines():
        with suppress(ValueError, KeyError, TypeError):  # it is some other message
            models = json.loads(line)["response"]["response"]["models"]
            return {model["value"]: model["resolvedModel"].removesuffix("[1m]") for model in models}
    return {}
