"""`toolbridge demo`: three requests through the real addon, to an upstream that only reads from a script."""

import json
import textwrap
import threading
import tomllib
import urllib.request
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
    print("The real addon runs in a real mitmdump. The upstream is SCRIPTED: no model, no key, no network.")
    print("Bodies are cut down to the fields that are checked.")
    with _Upstream(("127.0.0.1", 0), _Answering) as upstream, TemporaryDirectory(prefix="toolbridge-") as folder:
        settings = Path(folder, "toolbridge.toml")
        settings.write_text(SCRIPT["settings"].format(port=upstream.server_port))
        threading.Thread(target=upstream.serve_forever, args=[0.05], daemon=True).start()
        try:
            with in_background({"toolbridge_config": settings}) as bridge:
                right = [_play(scene, bridge.url, upstream) for scene in SCRIPT["scenes"]]
        finally:
            upstream.shutdown()
    print(f"\n{sum(right)} of {len(right)} are right.")
    return 0 if all(right) else 1


def _play(scene: Json, url: str, upstream: _Upstream) -> bool:
    upstream.answer, upstream.received = scene.get("answer", {}), {}
    reply = _post(url + scene["path"], scene["request"])
    print(f"\n{scene['title']}")
    _show("client sent", {"POST": scene["path"], **scene["request"]})
    right = _check("upstream got", upstream.received, scene["received"])
    if upstream.received:
        _show("script said", upstream.answer)
    right &= _check("client got", reply, scene["reply"])
    print(f"  ok: {scene['moral']}" if right else "  WRONG")
    return right


def _post(url: str, body: Json) -> Json:
    opener = urllib.request.OpenerDirector()  # it uses no proxy, and returns errors like any reply
    opener.add_handler(urllib.request.HTTPHandler())
    request = urllib.request.Request(url, json.dumps(body).encode(), {"content-type": "application/json"})
    with opener.open(request, timeout=30) as reply:
        return {"HTTP": reply.status, "x-toolbridge-error": reply.headers["x-toolbridge-error"], **json.load(reply)}


def _check(label: str, got: Json, expected: Json) -> bool:
    if right := bool(_cut(got, expected, hide=True) == expected):
        _show(label, _cut(got, expected))
    else:
        _show(label, got)
        _show("but expected", expected)
    return right


def _cut(got: Any, expected: Any, hide: bool = False) -> Any:
    """The parts of `got` that `expected` names. "*" stands for any value, which `hide` replaces with it."""
    if isinstance(got, dict) and isinstance(expected, dict) and expected:
        return {key: _cut(got[key], value, hide) for key, value in expected.items() if key in got}
    if isinstance(got, list) and isinstance(expected, list) and len(got) == len(expected):
        return [_cut(item, wanted, hide) for item, wanted in zip(got, expected, strict=True)]
    return expected if hide and expected == "*" else got


def _show(label: str, body: Json) -> None:
    """Plain values share the first line, and each object gets its own."""
    fields = [(key, item) for key, value in body.items() for item in (value if isinstance(value, list) else [value])]
    lines = [", ".join(f"{key}: {item}" for key, item in fields if not isinstance(item, dict))]
    lines += [f"{key}: {json.dumps(item)}" for key, item in fields if isinstance(item, dict)]
    for line in filter(None, lines) if body else ["nothing"]:
        print(textwrap.fill(line, _WIDTH, initial_indent=f"  {label:14}", subsequent_indent=" " * 18))
        label = ""
