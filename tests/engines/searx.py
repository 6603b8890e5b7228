"""Debian's `searx`, the ancestor of SearXNG. Its one engine reads a scripted server, so it needs no network."""

import json
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.bridge import eventually
from tests.support.needs import needs

EXAMPLE_SETTINGS = Path("/usr/share/doc/searx/examples/settings.yml")


@contextmanager
def searx(folder, source):
    """Yields its URL. `source` is to answer each query with `{"hits": [{"url", "title", "text"}]}`."""
    needs(shutil.which("searx-run") and EXAMPLE_SETTINGS.exists(), "Debian's searx: apt-get install searx")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "settings.yml").write_text(_settings(port, source), encoding="utf-8")
    env = {"SEARX_SETTINGS_PATH": str(folder / "settings.yml"), "HOME": str(folder), "LANG": "C.UTF-8"}
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen([shutil.which("searx-run")], env=env, stdout=log, stderr=log)
    try:
        eventually(lambda: process.poll() is not None or _is_open(port), timeout=60)
        assert _is_open(port), (folder / "log").read_text()
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


def _settings(port, source):
    """The example settings, with the engines replaced."""
    engine = {
        "name": "fixture",
        "shortcut": "fx",
        "engine": "json_engine",
        "categories": "general",
        "enable_http": True,
        "timeout": 20,
        "search_url": source.url + "/?q={query}",
        "results_query": "hits",
        "url_query": "url",
        "title_query": "title",
        "content_query": "text",
    }
    text = EXAMPLE_SETTINGS.read_text(encoding="utf-8")
    text = text.replace("ultrasecretkey", "only-for-a-test").replace("port : 8888", f"port : {port}")
    return re.sub(r"(?ms)^engines:.*?(?=^locales:)", f"engines: [{json.dumps(engine)}]\n", text)


def _is_open(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
