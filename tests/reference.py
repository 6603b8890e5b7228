"""Makes the docs' reference tables from the code's own. After a change, run `uv run python -m tests.reference`."""

import ast
import inspect
import json
import re
from itertools import pairwise

from tests.support.samples import ROOT
from toolbridge.config.profile_table import SECTIONS
from toolbridge.config.settings import Route, Settings
from toolbridge.config.upstreams import PROFILES, UpstreamSettings
from toolbridge.model.errors import Code, Failure
from toolbridge.protocols import PROTOCOLS

PAGES = sorted((ROOT / "docs").glob("*.md"))
_REGION = re.compile(r"(<!-- generated: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def settings(model):
    statements = ast.parse(inspect.getsource(model)).body[0].body
    notes = {
        field.target.id: note.value.value for field, note in pairwise(statements) if isinstance(field, ast.AnnAssign)
    }
    rows = [[f"`{name}`", _default(field), notes[name]] for name, field in model.model_fields.items()]
    return table(["Key", "Default", "Meaning"], rows)


def profile_keys():
    sections = (*SECTIONS, *(protocol.dialect for protocol in PROTOCOLS.values()))
    return "".join(f"### {section.__doc__}\n\n{settings(section)}\n" for section in sections)


def _default(field):
    if field.is_required():
        return "required"
    value = getattr(field.default, "pattern", field.default)
    return "" if value is None or value in ([], {}) else f"`{json.dumps(value)}`"


def profiles():
    def row(name, values):
        profile = UpstreamSettings(name, {"base_url": values.get("base_url", "http://unused")}).profile("", {})
        credential = _credential(profile.connection)
        address = f"`{values['base_url']}`" if "base_url" in values else "yours"
        return [f"`{name}`", profile.protocol, address, credential, "yes" if profile.search.web_search else ""]

    return table(["Profile", "Protocol", "Base URL", "Key", "Web search"], [row(*item) for item in PROFILES.items()])


def _credential(connection):
    if connection.api_key_env:
        return f"`{connection.api_key_env}`"
    return "Codex's login" if connection.auth_file else ""


def fields(client):
    others = [name for name in PROTOCOLS if name != client]
    rows = [
        [f"`{group.name(key)}`", *(rule.toward(PROTOCOLS[upstream].traits) for upstream in others), rule.note]
        for group in PROTOCOLS[client].fields
        for key, rule in group.table.items()
    ]
    plain = [row for row in rows if row[1:] == [*["mapped"] * len(others), ""]]
    mapped = f"Mapped on all: {', '.join(row[0] for row in plain)}.\n\n"
    return mapped + table(["Field", *(f"To {name}" for name in others), "Note"], [r for r in rows if r not in plain])


def types(protocol):
    def listed(names):
        return ", ".join(f"`{name}`" for name in sorted(names.split()))

    return "".join(
        table([union.title, "Outcome"], [[listed(names), outcome.value] for outcome, names in union.groups.items()])
        + "\n"
        for union in PROTOCOLS[protocol].types
    )


def errors():
    def statuses(code):
        failure = Failure(code, "", foreign=True)
        return (
            ["its own"] * 2
            if code is Code.upstream_error
            else [PROTOCOLS[c].write_error(failure)[0] for c in ("messages", "chat")]
        )

    return table(["Code", "Messages", "Others", "Meaning"], [[f"`{c.name}`", *statuses(c), c.meaning] for c in Code])


TABLES = {
    "settings": lambda: settings(Settings),
    "route": lambda: settings(Route),
    "profile": profile_keys,
    "profiles": profiles,
    "errors": errors,
    **{f"{name}-fields": lambda name=name: fields(name) for name in PROTOCOLS},
    **{f"{name}-types": lambda name=name: types(name) for name in PROTOCOLS},
}


def refreshed(page):
    return _REGION.sub(lambda region: region[1] + TABLES[region[2]]() + region[3], page.read_text(encoding="utf-8"))


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(refreshed(page), encoding="utf-8")
