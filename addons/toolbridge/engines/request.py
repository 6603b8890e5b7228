"""Writing the HTTP request for one search."""

import re
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlencode

from toolbridge.engines import Engine
from toolbridge.engines.description import DomainFilter, RequestForm
from toolbridge.model.json import Json, dumps

_FITS_A_HEADER = re.compile(r"[!-~][ -~]{0,100}")


@dataclass(frozen=True, slots=True)
class Wish:
    """What an engine is asked for. Only the query is certain to be sent."""

    query: str
    allowed_hosts: list[str]
    blocked_hosts: list[str]
    days: int | None  # the age of the oldest page that is wanted
    location: Json


class EngineRequest(NamedTuple):
    method: str
    url: str
    headers: dict[str, str]
    body: bytes


def write_request(engine: Engine, wish: Wish) -> EngineRequest:
    form = engine.api.request
    query = _plain_query(wish.query, form)
    fields = {form.query: query, **form.fields, **_recency(wish.days, form)}
    fields |= _located(form.location_fields, wish.location)
    if wish.allowed_hosts:
        _add_filter(fields, form.allowed, wish.allowed_hosts)
    else:
        _add_filter(fields, form.blocked, wish.blocked_hosts)

    headers = {"user-agent": "toolbridge", "accept": "application/json"}
    headers |= {name.lower(): value for name, value in engine.connection.default_headers.items()}
    headers |= _located(form.location_headers, wish.location)
    base, _, parameters = engine.connection.base_url.partition("?")
    body = b""
    if form.method == "GET":
        parameters = "&".join(filter(None, [parameters, urlencode(fields)]))
    else:
        headers["content-type"] = "application/json"
        body = dumps(fields)
    url = f"{base}{form.path}?{parameters}" if parameters else base + form.path
    return EngineRequest(form.method, url, headers, body)


def _plain_query(query: str, form: RequestForm) -> str:
    """A query within the engine's limits, of which no word can be read as an option."""
    words = query.strip()[: form.most_characters].split()
    plain = " ".join(words[: form.most_words])
    if form.option_words is None:
        return plain
    return form.option_words.sub(r'"\g<0>"', plain)


def _recency(days: int | None, form: RequestForm) -> Json:
    """The shortest of the engine's periods that holds `days`, if it has one."""
    if days and form.recency:
        for value, covered in form.recency.days.items():
            if days <= covered:
                return {form.recency.field: value}
    return {}


def _located(names: dict[str, str], location: Json) -> dict[str, str]:
    """The parts of a location that the engine has `names` for. One that no header could carry is left out."""
    values = {name: location.get(part) for part, name in names.items()}
    return {name: value for name, value in values.items() if isinstance(value, str) and _FITS_A_HEADER.fullmatch(value)}


def _add_filter(fields: Json, form: DomainFilter | None, hosts: list[str]) -> None:
    """Add the engine's own filter, unless the list is one that it might reject, as with the bare ending `gov`."""
    if form is None or not 0 < len(hosts) <= form.most or not all("." in host for host in hosts):
        return
    fields |= form.beside
    entries = [form.each.format(host) for host in hosts]
    if form.joined_by is None:
        fields[form.field] = entries
        return
    text = form.start + form.joined_by.join(entries)
    fields[form.field] = f"{fields[form.field]} {text}" if form.field in fields else text
