"""`toolbridge demo`: three requests through the real addon, to an upstream that only reads from a script."""

import json
import textwrap
import threading
import tomllib
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from toolbridge.cli.bridge import in_background
from toolbridge.model.json import Json

SCRIPT: Json = tomllib.loads(files(__package__).joinpath("demo.toml").read_text(encoding="utf-8"))
_WIDTH = 100


class _Upstream(ThreadingHTTPServer):
    """Gives `answer` to any request, and keeps the last one as `received`."""

    answer: Json
    received: Json


class _Answering(BaseHTTPRequestHandler):
    server: _Upstream

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.received = {"POST": self.path, **body}
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(self.server.answer).encode())

    def log_message(self, *_: Any) -> None:
        pass


def demo() -> int:
    """Play each scene of `demo.toml`. Returns 1 if either side of any got something else than the scene expects."""
    print("The real addon runs in a real mitmdump. The upstream is SCRIPTED: no model, no key, no network.")
    print("Bodies are cut down to the fields that are checked.")
    with _scripted_upstream() as upstream, TemporaryDirectory(prefix="toolbridge-") as folder:
        settings = Path(folder, "toolbridge.toml")
        settings.write_text(SCRIPT["settings"].format(port=upstream.server_port))
        with in_background({"toolbridge_config": settings}) as bridge:
            are_right = [_play(scene, bridge.url, upstream) for scene in SCRIPT["scenes"]]
    print(f"\n{sum(are_right)} of {len(are_right)} are right.")
    return 0 if all(are_right) else 1


@contextmanager
def _scripted_upstream() -> Iterator[_Upstream]:
    with _Upstream(("127.0.0.1", 0), _Answering) as upstream:
        threading.Thread(target=upstream.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()
        try:
            yield upstream
        finally:
            upstream.shutdown()


def _play(scene: Json, bridge_url: str, upstream: _Upstream) -> bool:
    """Send a scene's request, and show each step of its way. True if both sides got what they should."""
    upstream.answer = scene.get("answer", {})
    upstream.received = {}
    reply = _post(bridge_url + scene["path"], scene["request"])

    print(f"\n{scene['title']}")
    _show("client sent", {"POST": scene["path"], **scene["request"]})
    request_is_right = _compare("upstream got", upstream.received, scene["received"])
    if upstream.received:
        _show("script said", upstream.answer)
    reply_is_right = _compare("client got", reply, scene["reply"])

    is_right = request_is_right and reply_is_right
    print(f"  ok: {scene['moral']}" if is_right else "  WRONG")
    return is_right


def _post(url: str, body: Json) -> Json:
    """The reply's body, with its status and the bridge's error code as two more fields."""
    opener = urllib.request.OpenerDirector()  # it uses no proxy, and returns errors like any reply
    opener.add_handler(urllib.request.HTTPHandler())
    request = urllib.request.Request(url, json.dumps(body).encode(), {"content-type": "application/json"})
    with opener.open(request, timeout=30) as reply:
        return {"HTTP": reply.status, "x-toolbridge-error": reply.headers["x-toolbridge-error"], **json.load(reply)}


def _compare(label: str, got: Json, expected: Json) -> bool:
    """Whether a body has what is expected. If so, only that much is shown, and otherwise both are shown whole."""
    checked = _cut_down(got, expected)
    if _matches(checked, expected):
        _show(label, checked)
        return True
    _show(label, got)
    _show("but expected", expected)
    return False


def _cut_down(got: Any, expected: Any) -> Any:
    """`got` with only the fields that `expected` names, at any depth. An empty `expected` cuts nothing away."""
    if isinstance(got, dict) and isinstance(expected, dict) and expected:
        return {key: _cut_down(got[key], wanted) for key, wanted in expected.items() if key in got}
    if isinstance(got, list) and isinstance(expected, list) and len(got) == len(expected):
        return list(map(_cut_down, got, expected))
    return got


def _matches(got: Any, expected: Any) -> bool:
    """Whether the two are equal, where "*" in `expected` stands for any value."""
    if isinstance(got, dict) and isinstance(expected, dict):
        return got.keys() == expected.keys() and all(_matches(got[key], expected[key]) for key in expected)
    if isinstance(got, list) and isinstance(expected, list):
        return len(got) == len(expected) and all(map(_matches, got, expected))
    return expected in ("*", got)


def _show(label: str, body: Json) -> None:
    """Print a body, with its label beside the first line."""
    for line in _lines(body) or ["nothing"]:
        print(textwrap.fill(line, _WIDTH, initial_indent=f"  {label:14}", subsequent_indent=" " * 18))
        label = ""


def _lines(body: Json) -> list[str]:
    """One line with all of a body's plain values, and then one for each object. A list counts as its entries."""
    plain_values = []
    objects = []
    for key, value in body.items():
        entries = value if isinstance(value, list) else [value]
        for entry in entries:
            if isinstance(entry, dict):
                objects.append(f"{key}: {json.dumps(entry)}")
            else:
                plain_values.append(f"{key}: {entry}")
    if not plain_values:
        return objects
    return [", ".join(plain_values), *objects]
